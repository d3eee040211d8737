#!/usr/bin/env bash
# VoxCeleb, with a standard trial list.
#
# Usage: sv run voxceleb [options] CORPUS WORK
# Example: sv run voxceleb --trials veri_test2.txt /corpora/voxceleb1 exp/vox
#
# Unless --background is given, the speakers under CORPUS who are not in the list are the background.
# shellcheck source=recipes/steps/corpus.sh
source "$SV_RECIPES/steps/corpus.sh"

shared_options gmm-llr,fisher voxceleb
corpus_option protocol "" "The list to look for under CORPUS: o (the default), e or h."
corpus_option trials "" "The trial list, if it is elsewhere."
corpus_option metadata "()" "The speakers' genders, in place of vox1_meta.csv. May be repeated."
open_corpus "$@"
prepare voxceleb
experiment "$task"
