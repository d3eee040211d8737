#!/usr/bin/env bash
# NIST SRE 2008, short2-short3, with its eight conditions.
#
# Usage: sv run sre08 [options] --background SOURCE CORPUS WORK
# Example: sv run sre08 --background sre05=/corpora/sre05 --condition det6 /corpora/sre08 exp/sre08
# shellcheck source=recipes/steps/nist.sh
source "$SV_RECIPES/steps/nist.sh"

nist_recipe sre08 gmm-llr,fisher "$@"
