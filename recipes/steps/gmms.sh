# shellcheck shell=bash disable=SC2154,SC2030,SC2031
# Utterance GMMs that come from several UBMs.

# on_gmms FUNCTION OPTION... calls FUNCTION with archives of utterance GMMs, adapted with those options.
#   ubms=gender      Each gender has its own UBM, and every model meets the impostors of both.
#   short_frames=N   Utterances with fewer frames are adapted from a UBM of short_components.
on_gmms() {
  local gender part own inputs scores=()
  local -A folders
  case ${ubms:-one} in
    one)
      own=$(sized_gmms "${@:2}")
      "$1" "$own"/*.h5
      ;;
    gender)
      [[ ${backend:-svm} != none ]] || fail 2 "ubms=gender gives a kernel for each gender, so it cannot be combined."
      part=background
      [[ ! -d $task/impostors ]] || part=impostors
      for gender in f m; do
        own=$(step derive-task gender --gender "$gender" --ubm same --impostors same "$task")
        folders[$gender]=$(task=$own sized_gmms "${@:2}")
      done
      for gender in f m; do
        own=$(step derive-task gender --gender "$gender" --ubm same --impostors all "$task")
        inputs=("${folders[$gender]}"/*{enrol,test}.h5 "${folders[f]}"/*"$part.h5" "${folders[m]}"/*"$part.h5")
        scores+=("$(task=$own "$1" "${inputs[@]}")")
      done
      step merge "${scores[@]}"
      ;;
    *) fail 2 "ubms is '$ubms'; choose one or gender." ;;
  esac
}

sized_gmms() {
  local long short file
  [[ ${short_frames:-0} =~ ^(0|[1-9][0-9]{0,8})$ ]] || fail 2 "short_frames is '$short_frames'; give a whole number."
  if ((${short_frames:-0} < 2)); then
    utterance_gmms "$@"
    return
  fi
  long=$(utterance_gmms "$@" --min-frames "$short_frames")
  short=$(components=$short_components utterance_gmms "$@" --max-frames "$((short_frames - 1))")
  for file in "$short"/*.h5; do mv "$file" "$long/short-${file##*/}"; done
  printf '%s\n' "$long"
}
