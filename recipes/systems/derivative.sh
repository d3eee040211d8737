# derivative: SVMs on the derivatives of the log-likelihood at each target's own model.
: "${components:=512}" "${frontend:=plp}" "${tau:=25}" "${iterations:=2}" "${top:=10}"
# Among other kernels, derivative_metric sets the metric of this one alone.
: "${metric:=${derivative_metric:-diagonal}}"
: "${space:=means}" "${divide_by:=frames}" "${scale:=deviation}" "${viterbi:=false}" "${tied:=0}" "${signed:=false}"
feats=$(features "$frontend")
ubm=$(step train-ubm --components "$components" "$feats/background.h5")
models=$(step map-adapt --tau "$tau" --iterations "$iterations" --models "$task" "$ubm" "$feats/enrol.h5")
svm_on derivative --top "$top" --metric "$metric" --space "${space//+/,}" --normalise "$divide_by" --scale "$scale" \
  "--viterbi=$viterbi" --tied "$tied" "--signed=$signed" -- "$models" "$feats"/*.h5
