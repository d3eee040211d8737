# psk: SVMs on the average posterior of each UBM component.
: "${components:=512}" "${frontend:=plp}"
feats=$(features "$frontend")
ubm=$(step train-ubm --components "$components" "$feats/background.h5")
svm_on psk -- "$ubm" "$feats"/*.h5
