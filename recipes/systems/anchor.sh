# anchor: SVMs on each utterance's log-likelihood ratios under the models of some background speakers.
: "${components:=512}" "${frontend:=plp}" "${anchors:=128}"
feats=$(features "$frontend")
ubm=$(step train-ubm --components "$components" "$feats/background.h5")
svm_on anchor --anchors "$anchors" -- "$ubm" "$feats"/*.h5
