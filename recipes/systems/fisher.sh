# fisher: SVMs on the derivatives of the log-likelihood at the UBM.
: "${components:=512}" "${frontend:=plp}" "${metric:=diagonal}" "${space:=means}" "${divide_by:=frames}"
: "${scale:=deviation}" "${power:=1}"
feats=$(features "$frontend")
ubm=$(step train-ubm --components "$components" "$feats/background.h5")
svm_on fisher --metric "$metric" --space "${space//+/,}" --normalise "$divide_by" --scale "$scale" --power "$power" \
  -- "$ubm" "$feats"/*.h5
