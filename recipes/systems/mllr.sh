# mllr: SVMs on the linear transforms that take the UBM's means to each utterance.
: "${components:=512}" "${frontend:=plp}" "${form:=parametric}" "${classes:=2}" "${blocks:=}" "${variances:=none}"
feats=$(features "$frontend")
ubm=$(step train-ubm --components "$components" "$feats/background.h5")
svm_on mllr --form "$form" --classes "$classes" "--blocks=${blocks//+/,}" --variances "$variances" \
  -- "$ubm" "$feats"/*.h5
