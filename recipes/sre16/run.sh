#!/usr/bin/env bash
# NIST SRE 2016, with results for each language and gender.
#
# Usage: sv run sre16 [options] CORPUS WORK
# Example: sv run sre16 /corpora/LDC2019S20 exp/sre16
#
# Unless --background is given, the release's unlabelled calls are the background.
# shellcheck source=recipes/steps/nist.sh
source "$SV_RECIPES/steps/nist.sh"

nist_recipe sre16 gmm-llr,fisher "$@"
