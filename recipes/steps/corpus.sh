# shellcheck shell=bash disable=SC2154
# What the recipes for corpora share. Each is called as `sv run NAME [options] CORPUS WORK`.

# shellcheck source=recipes/steps/experiment.sh
source "$SV_RECIPES/steps/experiment.sh"

corpus_options=()

# corpus_option NAME DEFAULT HELP declares an option that is passed on to `sv prepare`, if it has a value.
corpus_option() {
  option "$@"
  corpus_options+=("$1")
}

# open_corpus "$@" reads the command line, and opens the work folder.
open_corpus() {
  corpus_option background "()" "A data directory, a NIST release as in sre04=FOLDER, or enrol. May be repeated."
  parse_options "CORPUS WORK" "$@"
  begin "${arguments[1]}"
}

# prepare KIND [OPTION]... builds the task in stage 0, and sets $task.
# Listing a corpus is the only way to see whether it has changed, so this is no cached step. Instead a task is named
# after its content, which spares the later steps and keeps it whole for another run that is using it.
prepare() {
  local name values value words=() key
  task=$work/task
  if ! in_stage 0; then
    [[ -d $task ]] || fail 1 "$task has not been built yet. Start from --stage 0."
    return 0
  fi
  [[ -L $task || ! -e $task ]] || fail 1 "$task is in the way of this recipe's task. Move it, or use another work folder."
  for name in "${corpus_options[@]}"; do
    values="opt_${name//-/_}[@]"
    for value in "${!values}"; do [[ -z $value ]] || words+=("--$name=$value"); done
  done
  sv prepare "$@" "${words[@]}" -- "${arguments[0]}" "$sv_run/task"
  key=$(cd "$sv_run/task" && find . -type f -exec cksum {} + | LC_ALL=C sort | cksum)
  name=$1-${key%% *}
  task=$work/tasks/$name
  mkdir -p "$work/tasks"
  mv "$sv_run/task" "$sv_run/$name"
  [[ -d $task ]] || mv "$sv_run/$name" "$work/tasks/" 2>/dev/null || [[ -d $task ]]
  [[ $work/task -ef $task ]] || ln -sfn "tasks/$name" "$work/task"
}
