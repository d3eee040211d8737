# shellcheck shell=bash
# Reading a recipe's command line. Values are only ever assigned, never evaluated.

fail() {
  printf 'sv run: %s\n' "$2" >&2
  exit "$1"
}

declare -A option_kinds=()
option_help=()

# option NAME DEFAULT HELP declares --NAME, whose value lands in the variable opt_NAME.
# A default of true or false makes a flag, and a default of () a list, to which each use adds.
option() {
  local variable=opt_${1//-/_} shown=""
  case $2 in
    true | false) option_kinds[$1]=flag ;;
    "()") option_kinds[$1]=list ;;
    *) option_kinds[$1]=value shown=${2:+ [default: $2]} ;;
  esac
  if [[ $2 == "()" ]]; then declare -ga "$variable=()"; else declare -g "$variable=$2"; fi
  option_help+=("$(printf '  --%-20s %s%s' "$1" "$3" "$shown")")
}

# shellcheck disable=SC2178  # the name stands for an array or a string
set_option() {
  local name=${1//_/-}
  local -n variable=opt_${name//-/_}
  case ${option_kinds[$name]:-} in
    list) variable+=("$2") ;;
    value) variable=$2 ;;
    flag)
      [[ $2 == true || $2 == false ]] || fail 2 "--$name is true or false, not '$2'."
      variable=$2
      ;;
  esac
}

known_option() {
  [[ $1 =~ ^[a-z][a-z0-9_-]*$ && -n ${option_kinds[${1//_/-}]:-} ]]
}

read_config() {
  local line name number=0
  [[ -f $1 ]] || fail 1 "$1: no such file. Check the path after --config."
  while IFS= read -r line || [[ -n $line ]]; do
    number=$((number + 1))
    line=${line#$'\xef\xbb\xbf'} line=${line%%[[:space:]]#*}
    read -r line <<<"${line%$'\r'}"
    [[ -z $line || $line == \#* ]] && continue
    [[ $line == *=* ]] || line+="=true"
    name=${line%%=*}
    known_option "${name#--}" || fail 2 "$1, line $number: '$name' is not an option of this recipe."
    set_option "${name#--}" "${line#*=}"
  done <"$1"
}

# The comment at the top of the recipe is its help.
show_help() {
  sed -n '2,/^[^#]/{/^# shellcheck/d;s/^# \{0,1\}//p;}' "$0"
  printf '\nOptions:\n'
  printf '%s\n' "${option_help[@]}" "  --config FILE          Read options from a file with one --name=value per line."
}

# parse_options "NAME..." "$@" sets the options, and the array `arguments`, which must have one word per NAME.
parse_options() {
  local names given=() name index
  read -ra names <<<"$1"
  shift
  arguments=()
  while (($#)); do
    name=${1%%=*} name=${name#--}
    case $1 in
      -h | --help) show_help && exit 0 ;;
      --) arguments+=("${@:2}") && break ;;
      --*)
        [[ $name == config ]] || known_option "$name" || fail 2 "there is no option --$name. See --help."
        if [[ $1 == *=* ]]; then
          given+=("$name" "${1#*=}")
        elif [[ ${option_kinds[${name//_/-}]:-} == flag ]]; then
          given+=("$name" true)
        else
          (($# > 1)) || fail 2 "--$name needs a value."
          given+=("$name" "$2")
          shift
        fi
        ;;
      *) arguments+=("$1") ;;
    esac
    shift
  done
  for ((index = 0; index < ${#given[@]}; index += 2)); do
    [[ ${given[index]} != config ]] || read_config "${given[index + 1]}"
  done
  for ((index = 0; index < ${#given[@]}; index += 2)); do
    [[ ${given[index]} == config ]] || set_option "${given[index]}" "${given[index + 1]}"
  done
  ((${#arguments[@]} == ${#names[@]})) || fail 2 "expected the arguments ${names[*]}, and got ${#arguments[@]}. See --help."
}
