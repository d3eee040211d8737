# shellcheck shell=bash disable=SC2154
# What the kernel systems share.

# utterance_gmms OPTION... gives a folder with a GMM for each utterance, adapted with those options.
utterance_gmms() {
  local feats ubm file gmms folder
  feats=$(features "$frontend")
  ubm=$(step train-ubm --components "$components" "$feats/background.h5")
  folder=$(mktemp -d "$sv_run/gmms-XXXXXX")
  for file in "$feats"/*.h5; do
    gmms=$(step map-adapt "$@" "$ubm" "$file")
    ln -s "$gmms" "$folder/${file##*/}"
  done
  printf '%s\n' "$folder"
}

# kernel_of KIND OPTION... -- INPUT... gives a kernel, with the compensation and static kernel that are set.
kernel_of() {
  local options=() kernel
  while [[ $1 != -- ]]; do options+=("$1") && shift; done
  shift
  options+=(--max-impostors "${max_impostors:-2000}" "--spherical=${spherical:-false}")
  if [[ ${compensation:-none} == none ]]; then
    kernel=$(step compute-kernel "${options[@]}" "$task" "$@")
  else
    kernel=$(step compute-kernel "${options[@]}" --fit-only "$task" "$@")
    case $compensation in
      nap) kernel=$(step train-nap --rank "${nap_rank:-32}" "$task/background" "$kernel" "$@") ;;
      wccn) kernel=$(step train-wccn --smoothing "${wccn_smoothing:-0.5}" "$task/background" "$kernel" "$@") ;;
      *) fail 2 "compensation is '$compensation'; choose none, nap or wccn." ;;
    esac
    kernel=$(step compute-kernel stored "$task" "$kernel" "$@")
  fi
  if [[ ${static:-linear} != linear ]]; then
    kernel=$(step transform-kernel --static "$static" --degree "${degree:-2}" --sigma "${sigma:-1}" "$kernel")
  fi
  printf '%s\n' "$kernel"
}

# svm_on KIND OPTION... -- INPUT... scores the task with a machine per model on that kernel.
# With backend=none it gives the kernel itself, for a system that combines several.
svm_on() {
  local kernel machines
  kernel=$(kernel_of "$@")
  case ${backend:-svm} in
    none) printf '%s\n' "$kernel" && return ;;
    svm | rvm) machines=$(step "train-${backend:-svm}" "$kernel") ;;
    *) fail 2 "backend is '$backend'; choose svm or rvm." ;;
  esac
  step score "$task" "$machines" "$kernel"
}
