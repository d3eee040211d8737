# cmllr: SVMs on the linear transforms that take the UBM's means and variances together to each utterance.
: "${components:=512}" "${frontend:=plp}" "${form:=parametric}" "${classes:=2}" "${blocks:=}"
feats=$(features "$frontend")
ubm=$(step train-ubm --components "$components" "$feats/background.h5")
svm_on cmllr --form "$form" --classes "$classes" "--blocks=${blocks//+/,}" -- "$ubm" "$feats"/*.h5
