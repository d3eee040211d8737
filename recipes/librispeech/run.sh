#!/usr/bin/env bash
# The libri-gsm protocol, built from LibriSpeech, which it can download.
#
# Usage: sv run librispeech [options] CORPUS WORK
# Example: sv run librispeech --download /corpora/LibriSpeech exp/libri
# shellcheck source=recipes/steps/corpus.sh
source "$SV_RECIPES/steps/corpus.sh"

shared_options gmm-llr,parametric,fisher
corpus_option download false "Download the subsets that CORPUS lacks from OpenSLR; the defaults are about 8 GB."
corpus_option mirror "" "Address to download from, in place of OpenSLR's."
corpus_option subset "" "The subset that gives models and tests, if not dev-clean."
corpus_option background-subsets "" "With commas, in place of dev-other,test-other,train-clean-5,train-clean-100."
open_corpus "$@"
prepare librispeech --keep-audio "$work/audio"
experiment "$task"
