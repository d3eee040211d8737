#!/usr/bin/env bash
# Run systems on a task, and compare them.
#
# Usage: sv run experiment [options] TASK WORK
# Example: sv run experiment --systems gmm-llr,fisher,fisher:components=128 task exp
#
# It leaves WORK/scores/SYSTEM.txt, WORK/results.tsv, WORK/det.png and WORK/report.html.
# A second run repeats only what has changed.
# shellcheck source=recipes/steps/experiment.sh
source "$SV_RECIPES/steps/experiment.sh"

shared_options gmm-llr,fisher
parse_options "TASK WORK" "$@"
begin "${arguments[1]}"
experiment "${arguments[0]}"
