#!/usr/bin/env bash
# The experiments of Katz et al. on any task: supervectors, little data and identification.
#
# Usage: sv run katz [options] TASK WORK
# Example: sv run katz task exp/katz
#
# WORK holds the GMM and supervector systems, WORK/little-data the frame-level SVM beside a 32-component GMM, and
# WORK/identification the closed-set task. WORK/summary.txt has all their tables. An empty list of systems leaves
# out the second or the third, and a second run repeats only what has changed.
# shellcheck disable=SC2154 source=recipes/steps/experiment.sh
source "$SV_RECIPES/steps/experiment.sh"

shared_options katz-gmm,katz-svm,katz-nap,katz-svm:spherical=true,katz-nap:spherical=true
option little-systems katz-gmm:components=32,katz-frame-svm "Systems to compare on little enrolment data."
option seconds 10 "That enrolment data, in seconds for each model."
option closed-systems katz-gmm,katz-svm:spherical=true,katz-vote "Systems for closed-set identification."
parse_options "TASK WORK" "$@"

# --set need only suit some system of the three experiments.
mapfile -t sv_systems < <(tr , '\n' <<<"$opt_systems,$opt_little_systems,$opt_closed_systems" | sort -u | grep .)
check_systems
sv_settings=("${opt_set[@]}")
opt_set=()
begin "${arguments[1]}"
sv_top=$work sv_summary=$sv_run/summary.txt
sv_missing=--skip-missing=$opt_skip_missing

note() { tee -a "$sv_summary"; }

# part NAME SYSTEMS moves to a folder of WORK for one experiment. The steps stay shared.
part() {
  mkdir -p "$sv_top/$1"
  [[ -L $sv_top/$1/steps ]] || ln -s ../steps "$sv_top/$1/steps"
  opt_systems=$2
  begin "$sv_top/$1"
}

beside_published() {
  LC_ALL=C awk -F '\t' '
    BEGIN {
      paper["katz-gmm"] = "8.83 on NIST SRE 2006"
      paper["katz-svm"] = "6.75 on NIST SRE 2006"
      paper["katz-nap"] = "4.79 on NIST SRE 2006"
      paper["katz-gmm:components=32"] = "4.09 on POLYCOST"
      paper["katz-frame-svm"] = "2.16 on POLYCOST"
      line = "%-28s %6s %7s  %s\n"
      printf line, "system", "EER %", "minDCF", "published EER %, from another corpus"
    }
    NR == 1 { for (k = 1; k <= NF; k++) column[$k] = k; next }
    {
      eer = sprintf("%.2f", 100 * $column["eer"])
      printf line, $1, eer, sprintf("%.3f", $column["min_dcf"]), $1 in paper ? paper[$1] : "-"
    }' "$1"
}

# verify TASK TITLE runs the systems, and sets their error rates beside the paper's.
verify() {
  sv_defaults=("${sv_settings[@]}")
  experiment "$1"
  in_stage 3 && [[ -f $work/results.tsv ]] || return 0
  printf '\n%s\n\n' "$2" | note
  beside_published "$work/results.tsv" | note
  ((${#score_files[@]} > 1)) || return 0
  echo | note
  sv compare-systems --preset "$opt_preset" --task "$task" "$sv_missing" "$task/trials" "${score_files[@]}" | note
}

verify "${arguments[0]}" "Verification"
((opt_stop_stage >= 2)) || exit 0

if [[ -n $opt_little_systems ]]; then (
  part little-data "$opt_little_systems"
  sv_short=$(step derive-task shorten --seconds "$opt_seconds" "$task")
  verify "$sv_short" "Verification with $opt_seconds s of enrolment"
); fi

if [[ -n $opt_closed_systems ]]; then (
  part identification "$opt_closed_systems"
  # A test's gender is part of the question, so every model has the same UBM and impostors.
  sv_defaults=(ubm_gender=all impostor_gender=all "${sv_settings[@]}")
  task=$(step derive-task closed-set "$task")
  score_files=()
  for spec in "${sv_systems[@]}"; do
    if in_stage 2; then run_system "$spec"; fi
    score_files+=("$work/scores/$(system_label "$spec").txt")
  done
  in_stage 3 || exit 0
  printf '\nClosed-set identification\n\n' | note
  sv eval-id --task "$task" "$sv_missing" --plot "$work/confusion.png" "$task/trials" "${score_files[@]}" | note
  printf 'Confusion plot: %s\n' "$work/confusion.png"
); fi

if [[ -f $sv_summary ]]; then
  cp "$sv_summary" "$sv_top/summary.txt"
  printf 'Summary: %s\n' "$sv_top/summary.txt"
fi
