# shellcheck shell=bash disable=SC2154
# What every recipe shares. A recipe declares its options, builds a task in stage 0, and calls `experiment`.

if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] < 404)); then
  echo "sv run: the recipes need bash 4.4 or later, and this is $BASH_VERSION. Put a newer one on the PATH." >&2
  exit 1
fi
set -Eeuo pipefail
shopt -s inherit_errexit

# shellcheck source=recipes/steps/options.sh
source "$SV_RECIPES/steps/options.sh"
# shellcheck source=recipes/steps/systems.sh
source "$SV_RECIPES/steps/systems.sh"
# shellcheck source=recipes/steps/kernels.sh
source "$SV_RECIPES/steps/kernels.sh"
# shellcheck source=recipes/steps/gmms.sh
source "$SV_RECIPES/steps/gmms.sh"

sv() { "$SV_PYTHON" -P -m sv "$@"; }
validate() { sv validate "--skip-bad=$opt_skip_bad" "--skip-missing=$opt_skip_missing" "$@"; }

# shared_options SYSTEMS [PRESET] declares the options of every recipe, with this recipe's defaults.
shared_options() {
  option systems "$1" "Systems, with commas between: names or files, each with any :parameter=value."
  option set "()" "PARAMETER=VALUE for every system that has it. May be repeated."
  option preset "${2:-sre08}" "Costs and prior of the evaluation, as in eval-det."
  option nj 1 "Jobs to split each heavy stage into."
  option cmd "" "Job runner: local, slurm, or a command in Kaldi's convention, with its options."
  option threads 0 "Threads for each job; 0 to share out the CPUs."
  option stage 0 "First stage: 0 build the task, 1 check it, 2 run the systems, 3 evaluate, 4 report."
  option stop-stage 4 "Last stage."
  option channel "" "Channel to take from files that have several: a number from 0, or mix."
  option allow-commands false "Run the shell commands that wav.scp holds."
  option allow-upsampling false "Accept audio whose sample rate is too low for the band."
  option skip-bad false "Record the utterances that cannot be used, and go on without them."
  option skip-missing false "Leave out the trials that depend on those, and count them beside every result."
}

in_stage() { ((opt_stage <= $1 && $1 <= opt_stop_stage)); }

# A system's scores are named after its file, with any parameters.
system_label() {
  local name=${1%%:*} rest=${1#"${1%%:*}"}
  name=${name##*/}
  printf '%s\n' "${name%.sh}${rest//\//_}"
}

sets_one_of() { [[ $1 == *=* ]] && [[ $'\n'$2$'\n' == *$'\n'"${1%%=*}"$'\n'* ]]; }

check_systems() {
  local spec file setting words known all="" labels=$'\n' label
  local -A by_file
  for spec in "${sv_systems[@]}"; do
    IFS=: read -ra words <<<"$spec"
    file=$(system_file "${words[0]:-}")
    if [[ -z ${by_file[$file]:-} ]]; then
      by_file[$file]=$(parameters_of "$file" && parameters_of "$SV_RECIPES/steps/systems.sh")
      all+=${by_file[$file]}$'\n'
    fi
    known=${by_file[$file]}
    for setting in "${words[@]:1}"; do
      sets_one_of "$setting" "$known" ||
        fail 2 "'$setting' sets no parameter of ${words[0]}. It has: $(sort -u <<<"$known" | paste -sd' ')."
    done
    label=$(system_label "$spec")
    [[ $labels != *$'\n'"$label"$'\n'* ]] || fail 2 "two systems are called '$label'. Rename one."
    labels+=$label$'\n'
  done
  for setting in "${opt_set[@]}"; do
    sets_one_of "$setting" "$all" ||
      fail 2 "--set $setting sets no parameter of these systems. They have: $(sort -u <<<"$all" | paste -sd' ')."
  done
}

# begin WORK checks the shared options and opens the work folder, after which `step` can be used.
begin() {
  local name flag
  for name in nj threads stage stop_stage; do
    flag=opt_$name
    [[ ${!flag} =~ ^(0|[1-9][0-9]{0,5})$ ]] || fail 2 "--${name//_/-} is '${!flag}'; give a whole number."
  done
  IFS=, read -ra sv_systems <<<"$opt_systems"
  ((${#sv_systems[@]})) || fail 2 "--systems names no system."
  check_systems
  mkdir -p -- "$1/systems" "$1/scores" 2>/dev/null || fail 1 "$1: cannot make this work folder. Check the path."
  work=$(CDPATH='' cd -- "$1" && pwd -P)
  sv_run=$(mktemp -d "$work/systems/.run-XXXXXX")
  sv_links=$sv_run/unlisted
  trap 'rm -rf "$sv_run" "$sv_run".*' EXIT
  trap 'exit 143' TERM
  trap ': 2>/dev/null >"$sv_run/failed"' ERR
  sv_flags=()
  sv_step_options=(--work "$work" --nj "$opt_nj" --cmd "$opt_cmd" --threads "$opt_threads")
  for name in allow-commands allow-upsampling skip-bad skip-missing; do
    flag=opt_${name//-/_}
    [[ ${!flag} == false ]] || sv_step_options+=(--flag "$name") sv_flags+=("$name")
  done
  [[ -z $opt_channel ]] || sv_step_options+=(--flag "channel=$opt_channel")
}

run_system() {
  local words label scores call link
  IFS=: read -ra words <<<"$1"
  label=$(system_label "$1")
  printf 'sv run: system %s\n' "$label" >&2
  sv_links=$sv_run.links
  call=("${words[0]}" "${sv_defaults[@]}" "${opt_set[@]}" "${words[@]:1}")
  [[ ! -f ${call[0]} || ${call[0]} == /* || $(system_file "${call[0]}") != ./* ]] || call[0]=$PWD/${call[0]}
  scores=$(system "${call[@]}")
  scores=${scores##*$'\n'}
  [[ ! -e $sv_run/failed ]] || fail 1 "a command of system $label failed; see above."
  [[ -f $scores ]] || fail 1 "system $label gave no scores. Its last line must print their path, as 'step score' does."
  mkdir -p "$sv_links"
  for link in "$sv_links"/partial-scores*; do [[ ! $link -ef $scores ]] || rm "$link"; done
  [[ $scores == "$work"/steps/* ]] && ln -s "../../${scores#"$work"/}" "$sv_links/scores.txt"
  # What it takes to run this system again, on a task derived from this one.
  printf '%s\n' "${call[@]}" >"$sv_links/call"
  printf -- '--%s\n' "${sv_flags[@]}" "channel=$opt_channel" >"$sv_links/options"
  link=$task
  [[ $task != "$work"/* ]] || link=../../${task#"$work"/}
  ln -s "$link" "$sv_links/source"
  # Another run may publish the same system at this moment. Its links are the same, so either set will do.
  mv "$work/systems/$label" "$sv_run/old" 2>/dev/null || true
  "$SV_PYTHON" -c 'import os, sys; os.rename(*sys.argv[1:])' "$sv_links" "$work/systems/$label" 2>/dev/null || true
  rm -rf "$sv_run/old" "$sv_links"
  if ! cmp -s "$scores" "$work/scores/$label.txt"; then
    cp "$scores" "$sv_run/scores.txt"
    mv "$sv_run/scores.txt" "$work/scores/$label.txt"
  fi
}

# Parameters that a recipe gives every system, unless the user sets them.
sv_defaults=()

# experiment TASK runs stages 1 to 4. The score files are left in the array `score_files`.
experiment() {
  local spec summary="" missing=()
  score_files=()
  for spec in "${sv_systems[@]}"; do score_files+=("$work/scores/$(system_label "$spec").txt"); done
  ((opt_stop_stage >= 1)) || return 0
  [[ -d $1 ]] || fail 1 "$1 is not a task: a folder with background/, enrol/, test/ and trials."
  task=$(CDPATH='' cd -- "$1" && pwd -P)
  sv_root=$task
  # No system runs on a task that leaks, whichever stage the run starts at.
  summary=$(validate "$task")
  printf 'sv run: %s\n' "$summary" >&2
  if in_stage 2; then
    for spec in "${sv_systems[@]}"; do run_system "$spec"; done
  fi
  [[ $opt_skip_missing == false ]] || missing=(--skip-missing)
  if in_stage 3; then
    if [[ $summary == *unlabelled* || $summary == *" 0 target"* || $summary == *" 0 non-target"* ]]; then
      printf 'Scores: %s\nError rates need every trial labelled, and both classes.\n' "$work/scores"
    else
      sv eval-det --preset "$opt_preset" --task "$task" "${missing[@]}" --tsv "$work/results.tsv" \
        --plot "$work/det.png" "$task/trials" "${score_files[@]}"
      printf 'DET plot: %s\n' "$work/det.png"
    fi
  fi
  if in_stage 4; then
    sv report --preset "$opt_preset" --task "$task" --work "$work" --plots "$work/plots" "${missing[@]}" \
      "$task/trials" "${score_files[@]}" "$work/report.html"
    printf 'Report: %s\n' "$work/report.html"
  fi
}
