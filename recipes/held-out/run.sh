#!/usr/bin/env bash
# Run a finished system again, on speakers held out of its background.
#
# Usage: sv run held-out [options] WORK SYSTEM
# Example: sv run held-out exp fisher
#
# It prints the path of the derived task and then of the scores. That task has labels whether or not the first had,
# so it checks a choice on other speakers, and `sv verifier pack` calibrates on it.
# shellcheck source=recipes/steps/experiment.sh disable=SC2154
source "$SV_RECIPES/steps/experiment.sh"

shared_options ""
option speakers 40 "Most speakers to hold out."
option test-parts 1,2,3,6 "Parts to cut each session's test utterances into, in turn."
parse_options "WORK SYSTEM" "$@"
folder=${arguments[0]}/systems/${arguments[1]}
[[ -f $folder/call ]] || fail 1 "${arguments[0]} has no finished system '${arguments[1]}'. Run a recipe with it first."
read_config "$folder/options"
mapfile -t call <"$folder/call"
opt_systems=fisher
begin "${arguments[0]}"
sv_root=$(CDPATH='' cd -- "$folder/source" && pwd -P)
task=$(step derive-task held-out --speakers "$opt_speakers" --test-parts "$opt_test_parts" "$sv_root")
scores=$(system "${call[@]}")
printf '%s\n' "$task" "${scores##*$'\n'}"
