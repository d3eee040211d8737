# shellcheck shell=bash disable=SC2154,SC2030,SC2031
# What a system is written in: step, features and system. Each prints one path.
# They read $task, and the variables that experiment.sh sets for a run.

# step STAGE ARG... runs a stage, unless its result exists.
step() {
  # A failure inside "$(...)" does not always stop bash, so it is marked, and stops the next step.
  [[ ! -e $sv_run/failed ]] || exit 1
  sv step "${sv_step_options[@]}" --links "$sv_links" "$@"
}

# features FRONTEND gives a folder with background.h5, enrol.h5 and test.h5, and impostors.h5 if the task has those.
# FRONTEND is a file of options whose name starts with its kind, such as plp or my/mfcc-wide.conf.
features() (
  : "${normalise:=warp}" "${pca:=yes}"
  conf=$1
  [[ $conf == */* || $conf == *.conf ]] || conf=$SV_CONF/frontend/$1.conf
  label=${conf##*/} label=${label%.conf}
  [[ -f $conf && $label =~ ^(plp|mfcc|lpcc|prosody) ]] ||
    fail 2 "there is no front end '$1'. Name a file in $SV_CONF/frontend, or your own plp*, mfcc* or lpcc*.conf."
  kind=${BASH_REMATCH[1]}
  [[ $normalise =~ ^(warp|cmvn|cmn|none)$ ]] || fail 2 "normalise is '$normalise'; choose warp, cmvn, cmn or none."
  [[ $pca =~ ^(yes|no)$ ]] || fail 2 "pca is '$pca'; choose yes or no."

  # Within one run each folder is made once, which spares every system a dozen look-ups.
  read -r key _ < <(printf '%s\n' "$task" "$sv_root" "$conf" "$normalise" "$pca" | cksum)
  folder=$sv_run/features-$key
  if [[ ! -d $folder ]]; then
    mkdir -p "$folder.new"
    if [[ $task == "$sv_root" ]]; then
      sv_links=$sv_run/unlisted extract_features "$folder.new"
    else
      sv_links=$sv_run/unlisted copy_features "$1" "$folder.new"
    fi
    mv "$folder.new" "$folder"
  fi
  mkdir -p "$sv_links"
  for file in "$folder"/*.h5; do
    target=$(readlink "$file")
    link=$sv_links/$label-${file##*/} number=1
    while [[ -e $link && ! $link -ef $file ]]; do link=$sv_links/$label-$((++number))-${file##*/}; done
    [[ $sv_links == */unlisted ]] || ln -sf "../../steps/${target##*/steps/}" "$link"
  done
  printf '%s\n' "$folder"
)

extract_features() {
  local part feats transform
  for part in background impostors enrol test; do
    [[ $part != impostors || -d $task/$part ]] || continue
    feats=$(step "extract-$kind" --config "$conf" "$task/$part")
    case $normalise in
      warp) feats=$(step warp "$feats") ;;
      cmvn) feats=$(step normalise-features "$feats") ;;
      cmn) feats=$(step normalise-features --no-variance "$feats") ;;
    esac
    if [[ $pca == yes ]]; then
      [[ $part != background ]] || transform=$(step train-pca "$feats")
      feats=$(step apply-transform "$transform" "$feats")
    fi
    ln -sf "$feats" "$1/$part.h5"
  done
}

# A derived task takes its features from the task that it came from.
copy_features() {
  local part feats whole
  whole=$(task=$sv_root features "$1")
  for part in background impostors enrol test; do
    if [[ -f $task/$part/utt2source ]]; then
      feats=$(step select-features "$task/$part" "$whole"/*.h5)
    elif [[ -d $task/$part ]]; then
      feats=$(readlink "$whole/$part.h5")
    else
      continue
    fi
    ln -sf "$feats" "$2/$part.h5"
  done
}

system_file() {
  if [[ $1 != */* && -f $SV_RECIPES/systems/$1.sh ]]; then
    printf '%s\n' "$SV_RECIPES/systems/$1.sh"
  elif [[ -f $1 ]]; then
    [[ $1 == /* ]] && printf '%s\n' "$1" || printf '%s\n' "./$1"
  else
    local known=("$SV_RECIPES"/systems/*.sh)
    known=("${known[@]##*/}")
    fail 2 "there is no system '$1'. Give the path of your own, or one of: ${known[*]%.sh}."
  fi
}

# system NAME [PARAMETER=VALUE]... runs a system, and gives its scores. It sees its caller's parameters too.
# The parameters handled here work for any system, by running it on derived tasks.
system() (
  sv_file=$(system_file "$1")
  for sv_setting in "${@:2}"; do declare "$sv_setting"; done
  [[ ${training_data:-background} =~ ^(background|enrol)$ ]] || fail 2 "training_data is background or enrol."
  [[ ${ubm_gender:-all},${impostor_gender:-all} =~ ^(all|same),(all|same)$ ]] ||
    fail 2 "ubm_gender and impostor_gender are each all or same."

  if [[ ${training_data:-background} == enrol ]]; then
    task=$(step derive-task enrolment "$task")
    validate "$task" >/dev/null
    sv_root=$task system "$sv_file" training_data=background
  elif [[ ${ubm_gender:-all},${impostor_gender:-all} != all,all ]]; then
    sv_genders=$(sv validate --genders "$task")
    sv_scores=()
    for sv_gender in $sv_genders; do
      sv_task=$(step derive-task gender --gender "$sv_gender" --ubm "${ubm_gender:-all}" \
        --impostors "${impostor_gender:-all}" "$task")
      sv_scores+=("$(system "$sv_file" task="$sv_task" ubm_gender=all impostor_gender=all)")
    done
    step merge "${sv_scores[@]}"
  elif [[ ${norm:-none} != none ]]; then
    sv_models=${cohort:-200} sv_utterances=${cohort:-200}
    case $norm in
      z | h) sv_models=0 ;;
      t | cohort-*) sv_utterances=0 ;;
    esac
    task=$(step derive-task cohort --models "$sv_models" --utterances "$sv_utterances" "$task")
    sv_scores=("$(system "$sv_file" norm=none)")
    step normalise-scores --method "$norm" --top "${cohort_top:-50}" "$task" "${sv_scores[0]}"
  elif [[ ${parts:-1} != 1 ]]; then
    task=$(step derive-task partition --parts "${parts//+/,}" "$task")
    system "$sv_file" parts=1
  else
    # shellcheck source=/dev/null
    source "$sv_file"
  fi
)

# each_system LIST [PARAMETER=VALUE]... runs each system of a list such as fisher+parametric@128, where @ sets the
# components, and gives a path for each.
each_system() {
  local members member
  IFS=+ read -ra members <<<"$1"
  for member in "${members[@]}"; do
    if [[ $member == *@* ]]; then system "${member%@*}" components="${member##*@}" "${@:2}"; else system "$member" "${@:2}"; fi
  done
}

# Print the parameters that a system file has, with those of the systems that it calls.
parameters_of() {
  local called
  grep -oE '\$\{[a-z][a-z0-9_]*:?[=-]' "$1" | tr -dc 'a-z0-9_\n' || true
  if [[ $1 != */steps/*.sh ]] && grep -qE '\b(svm_on|kernel_of) ' "$1"; then parameters_of "$SV_RECIPES/steps/kernels.sh"; fi
  if [[ $1 != */steps/*.sh ]] && grep -q '\beach_system ' "$1"; then
    # Its members may be any systems.
    parameters_of <(cat "$SV_RECIPES"/systems/*.sh "$SV_RECIPES/steps/kernels.sh")
  fi
  # shellcheck disable=SC2013  # each line is one word
  for called in $(grep -vE '^\s*#' "$1" | grep -oE '\bsystem [a-z][a-z0-9-]*' | cut -d' ' -f2 | sort -u); do
    [[ ! -f $SV_RECIPES/systems/$called.sh || $SV_RECIPES/systems/$called.sh -ef $1 ]] ||
      parameters_of "$SV_RECIPES/systems/$called.sh"
  done
}
