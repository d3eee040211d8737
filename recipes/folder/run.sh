#!/usr/bin/env bash
# Your own recordings, as CORPUS/SPEAKER/RECORDING.wav or in other formats.
#
# Usage: sv run folder [options] CORPUS WORK
# Example: sv run folder recordings exp
#
# Some speakers become the background, and the others are enrolled on one recording and tested on their others.
# It needs four speakers at the least, two of them with two recordings. The models' size follows the data.
# shellcheck source=recipes/steps/corpus.sh
source "$SV_RECIPES/steps/corpus.sh"

shared_options gmm-llr,fisher
corpus_option background-share "" "Share of the speakers that is kept for the background, if not 0.5."
corpus_option enrol-seconds "" "Recordings are added to a model until it has this much audio, if not 20."
corpus_option models "" "Most models for one speaker, if not 5."
corpus_option nontargets "" "Most models of other speakers that each test meets, if not 100."
corpus_option genders "" "A file with lines of a speaker and m or f, if not CORPUS/spk2gender."
corpus_option separate-files false "Take the files of one SPEAKER/SUBFOLDER as separate sessions."
open_corpus "$@"
# shellcheck disable=SC2154  # one of the shared options
prepare folder "--skip-bad=$opt_skip_bad"
mapfile -t sv_defaults <"$task/parameters"
experiment "$task"
