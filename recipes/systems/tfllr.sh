# tfllr: SVMs on N-grams of the UBM's best components or, with tokens=text, of the words in the task's text files.
: "${components:=512}" "${frontend:=plp}" "${tokens:=ubm}" "${orders:=1+2}" "${weighting:=tfllr}" "${gaps:=0}"
: "${states:=1}"
[[ $tokens =~ ^(ubm|text)$ ]] || fail 2 "tokens is '$tokens'; choose ubm or text."
inputs=()
if [[ $tokens == ubm ]]; then
  feats=$(features "$frontend")
  ubm=$(step train-ubm --components "$components" "$feats/background.h5")
  inputs=("$ubm" "$feats"/*.h5)
fi
svm_on tokens --orders "${orders//+/,}" --weighting "$weighting" --gaps "$gaps" --states "$states" -- "${inputs[@]}"
