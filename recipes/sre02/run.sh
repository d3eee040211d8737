#!/usr/bin/env bash
# NIST SRE 2002, one-speaker detection, with the protocol of Longworth (2010).
#
# Usage: sv run sre02 [options] CORPUS WORK
# Example: sv run sre02 /corpora/LDC2004S04 exp/sre02
#
# UBMs and impostors are of the model's gender and, unless --background is given, come from the enrolment data.
# shellcheck source=recipes/steps/nist.sh
source "$SV_RECIPES/steps/nist.sh"

sv_defaults=(ubm_gender=same impostor_gender=same)
nist_recipe sre02 gmm-llr,derivative,parametric,thesis-best "$@"
