#!/usr/bin/env bash
# POLYCOST's first baseline experiment, with the small systems of Katz et al.
#
# Usage: sv run polycost [options] CORPUS WORK
# Example: sv run polycost --list be1-world.exp --list be1.exp /corpora/polycost exp/polycost
# shellcheck source=recipes/steps/corpus.sh
source "$SV_RECIPES/steps/corpus.sh"

shared_options katz-gmm,katz-frame-svm
corpus_option experiment "" "Use the .exp files under CORPUS that have this in their path, if not be1."
corpus_option list "()" "An experiment specification, in place of those. May be repeated."
open_corpus "$@"
prepare polycost --keep-audio "$work/audio"
sv_defaults=(components=32 ubm_gender=same impostor_gender=same)
experiment "$task"
