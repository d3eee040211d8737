# shellcheck shell=bash disable=SC2154
# What the recipes for NIST's evaluations share.

# shellcheck source=recipes/steps/corpus.sh
source "$SV_RECIPES/steps/corpus.sh"

evaluate_conditions() {
  local condition
  while read -r condition; do
    printf '\nCondition %s\n' "$condition"
    sv eval-det --preset "$opt_preset" --task "$task" --condition "$condition" "--skip-missing=$opt_skip_missing" \
      --tsv "$work/conditions/${condition//\//_}.tsv" "$task/trials" "${score_files[@]}"
  done <"$task/conditions"
}

write_submissions() {
  local scores
  for scores in "${score_files[@]}"; do
    sv write-submission --format "$1" ${opt_train:+"--train=$opt_train"} ${opt_test:+"--test=$opt_test"} \
      ${opt_threshold:+"--threshold=$opt_threshold"} "--skip-missing=$opt_skip_missing" \
      "$task" "$scores" "$work/submissions/${scores##*/}"
  done
  printf 'Submission files: %s\n' "$work/submissions"
}

# nist_recipe YEAR SYSTEMS "$@" is a whole recipe: the task, the experiment, each condition, and submission files.
nist_recipe() {
  shared_options "$2" "$1"
  corpus_option train "" "The training condition, if not the core one."
  corpus_option test "" "The test condition, likewise. For sre16 it is eval or dev."
  corpus_option condition "" "Run only the trials of one condition, such as det6 or female."
  corpus_option models "()" "A model list. This and the other paths are found under CORPUS, and may be repeated."
  corpus_option index "()" "An index file, which lists the trials."
  corpus_option key "()" "A key of trials or of segments, or none to score the whole index without labels."
  corpus_option key-columns "" "A segment key's columns, as in segment,-,side,speaker."
  corpus_option speakers "()" "A key that names each model's speaker."
  corpus_option metadata "()" "A table of segments, calls or speakers, as in 2016."
  corpus_option audio "()" "A folder to search for audio, in place of CORPUS."
  option threshold "" "Threshold for the submission's decisions; by default the Bayes threshold of an LLR."
  open_corpus "${@:3}"
  prepare "$1"
  experiment "$task"
  if in_stage 3; then
    evaluate_conditions
    write_submissions "$1"
  fi
}
