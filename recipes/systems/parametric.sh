# parametric: SVMs on the means of a GMM adapted to each utterance.
: "${components:=512}" "${frontend:=plp}" "${tau:=1}" "${iterations:=1}" "${metric:=diagonal}" "${space:=means}"
gmms=$(utterance_gmms --tau "$tau" --iterations "$iterations" --adapt "${space//+/,}")
svm_on parametric --metric "$metric" --space "${space//+/,}" -- "$gmms"/*.h5
