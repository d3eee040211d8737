# cat: SVMs on each utterance's weights in a cluster-adaptive model of the background speakers.
: "${components:=512}" "${frontend:=plp}" "${form:=parametric}" "${classes:=1}" "${clusters:=100}" "${passes:=1}"
feats=$(features "$frontend")
ubm=$(step train-ubm --components "$components" "$feats/background.h5")
svm_on cat --form "$form" --classes "$classes" --clusters "$clusters" --passes "$passes" -- "$ubm" "$feats"/*.h5
