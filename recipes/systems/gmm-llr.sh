# gmm-llr: the log-likelihood ratio of each adapted model to the UBM.
: "${components:=512}" "${frontend:=plp}" "${tau:=10}" "${iterations:=2}" "${top:=10}"
feats=$(features "$frontend")
ubm=$(step train-ubm --components "$components" "$feats/background.h5")
models=$(step map-adapt --tau "$tau" --iterations "$iterations" --models "$task" "$ubm" "$feats/enrol.h5")
step score --top "$top" "$task" "$models" "$feats/test.h5"
