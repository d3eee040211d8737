#!/usr/bin/env bash
# Run the experiments of Longworth (2010), chapter 8, on any task.
#
# Usage: sv run thesis [options] TASK WORK
# Example: sv run thesis --tables 8.2,8.4 task exp/thesis
#
# As in the thesis, each gender's enrolment data trains its UBM and serves as impostors. So the experiments run on a
# derived task, WORK/task, in which no recording is both enrolled and tested. Tables and figures go to WORK/thesis.
# shellcheck source=recipes/steps/experiment.sh disable=SC2154,SC2030,SC2031
source "$SV_RECIPES/steps/experiment.sh"

shared_options "" sre02
option tables "" "Tables to run, such as 8.2,8.12,text, with their figures. By default all."
option shrink 1 "Divide every model's components by this, for a task with little data."
option plan "$SV_RECIPES/thesis/experiments.toml" "The experiments."
parse_options "TASK WORK" "$@"
[[ -z $opt_systems ]] || fail 2 "the plan names the systems. Choose with --tables, or use 'sv run experiment'."
tabulate() { sv tabulate --tables "$opt_tables" --shrink "$opt_shrink" "$@" -- "$opt_plan"; }
opt_systems=$(tabulate --list all)
begin "${arguments[1]}"
sv_defaults=(training_data=enrol ubm_gender=same impostor_gender=same iterations=2 derivative_metric=pooled)

# Figures 8.2 and 8.3: how far each approximation is from the divergence, within and across genders.
draw_divergences() (
  sv_root=$(step derive-task enrolment "$task")
  genders=$(sv validate --genders "$task")
  archives=()
  for gender in $genders; do
    task=$(step derive-task gender --gender "$gender" "$sv_root")
    gmms=$(frontend=plp components=$(((512 + opt_shrink - 1) / opt_shrink)) utterance_gmms --tau 1)
    archives+=("$gmms/enrol.h5")
  done
  sv compare-divergences --plot "$work/thesis/figure-8.2-8.3.pdf" --plot "$work/thesis/figure-8.2-8.3.png" \
    "${archives[@]}" >"$work/thesis/divergences.txt"
)

disjoint=$(step derive-task disjoint "${arguments[0]}")
[[ -e $work/task && ! -L $work/task ]] || ln -sfn "${disjoint#"$work"/}" "$work/task"
opt_stop_stage=$((opt_stop_stage < 2 ? opt_stop_stage : 2)) experiment "$disjoint"
((opt_stop_stage >= 3)) || exit 0
tabulate --task "$task" --scores "$work/scores" --into "$work/thesis" --preset "$opt_preset" \
  "--skip-missing=$opt_skip_missing"
[[ -n $opt_tables && ,$opt_tables, != *,8.9,* ]] || draw_divergences
headline=$(tabulate --list headline)
IFS=, read -ra sv_systems <<<"$headline"
opt_stage=$((opt_stage > 3 ? opt_stage : 3)) experiment "$disjoint"
printf 'Tables and figures: %s\n' "$work/thesis"
