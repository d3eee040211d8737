# parametric: SVMs on the means of a GMM adapted to each utterance.
: "${components:=512}" "${frontend:=plp}" "${tau:=1}" "${iterations:=1}" "${metric:=diagonal}" "${space:=means}"
: "${ubms:=one}"
score_gmms() {
  local mixed=false
  [[ $ubms == one ]] || mixed=true
  svm_on parametric --metric "$metric" --space "${space//+/,}" "--mixed-ubms=$mixed" -- "$@"
}
on_gmms score_gmms --tau "$tau" --iterations "$iterations" --adapt "${space//+/,}"
