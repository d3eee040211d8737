# combined: one SVM per model on a weighted sum of several systems' kernels, each named SYSTEM or SYSTEM@COMPONENTS.
# Labels are read only for zeta=cv or criterion=min-eer, which cross-validate, and for zeta=oracle or
# criterion=oracle-min-eer, which choose on the very trials that they score.
: "${kernels:=fisher+parametric}" "${criterion:=max-margin}" "${zeta:=3}" "${tie_weights:=true}" "${components:-}"
listed=$(each_system "$kernels" backend=none)
mapfile -t paths <<<"$listed"
case $criterion,$zeta in
  equal,*) learn=() ;;
  max-margin,cv | min-eer,*) learn=(--criterion "$criterion" --cross-validate "$task/trials" --task "$task") ;;
  max-margin,oracle | oracle-min-eer,*) learn=(--criterion "${criterion#oracle-}" --oracle-key "$task/trials") ;;
  max-margin,*) learn=("--zeta=$zeta") ;;
  *) fail 2 "criterion is '$criterion'; choose max-margin, equal, min-eer or oracle-min-eer." ;;
esac
weights=()
((${#learn[@]} == 0)) || weights=("$(step train-mkl "--tie=$tie_weights" "${learn[@]}" "${paths[@]}")")
if [[ ${learn[2]:-} == --cross-validate ]]; then
  printf '%s\n' "${weights[0]}"
else
  svms=$(step train-svm "${paths[@]}" "${weights[@]}")
  step score "$task" "$svms" "${paths[@]}"
fi
