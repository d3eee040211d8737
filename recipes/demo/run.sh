#!/usr/bin/env bash
# Run five small systems on synthetic voices. It needs no data.
#
# Usage: sv run demo [options] WORK
# Example: sv run demo exp/demo
# shellcheck source=recipes/steps/experiment.sh
source "$SV_RECIPES/steps/experiment.sh"

shared_options gmm-llr,parametric,supervector,fisher,fused
parse_options WORK "$@"
begin "${arguments[0]}"
sv_defaults=(components=32)
task=$(step prepare synthetic)
[[ $work/task -ef $task ]] || ln -sfn "${task#"$work"/}" "$work/task"
echo "sv run: these voices are synthetic, so the error rates say nothing about real speech" >&2
experiment "$task"
