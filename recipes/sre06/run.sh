#!/usr/bin/env bash
# NIST SRE 2006, core condition, with the systems of Katz et al.
#
# Usage: sv run sre06 [options] --background SOURCE CORPUS WORK
# Example: sv run sre06 --background sre04=/corpora/sre04 /corpora/sre06 exp/sre06
#
# UBMs and impostors are of the model's gender.
# shellcheck source=recipes/steps/nist.sh
source "$SV_RECIPES/steps/nist.sh"

sv_defaults=(ubm_gender=same impostor_gender=same)
nist_recipe sre06 katz-gmm,katz-svm,katz-nap "$@"
