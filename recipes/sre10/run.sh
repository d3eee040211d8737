#!/usr/bin/env bash
# NIST SRE 2010, core or extended, with its nine conditions.
#
# Usage: sv run sre10 [options] --background SOURCE CORPUS WORK
# Example: sv run sre10 --background data/swbd --train coreext --test coreext --condition det5 /corpora/sre10 exp/sre10
# shellcheck source=recipes/steps/nist.sh
source "$SV_RECIPES/steps/nist.sh"

nist_recipe sre10 gmm-llr,fisher "$@"
