# fusion: a weighted sum of several systems' scores, each named SYSTEM or SYSTEM@COMPONENTS.
# Weights other than equal ones are trained on: cv (the trials of other speakers), training (the SVMs' own training
# scores, which needs no labels) or oracle (the very trials that they score).
: "${members:=fisher+parametric}" "${method:=equal}" "${trained_on:=cv}" "${components:-}"
listed=$(each_system "$members")
mapfile -t scores <<<"$listed"
case $method,$trained_on in
  equal,*) step fuse "${scores[@]}" ;;
  *,cv) step fuse --method "$method" --key "$task/trials" --task "$task" "${scores[@]}" ;;
  *,oracle) step fuse --method "$method" --key "$task/trials" --oracle "${scores[@]}" ;;
  *,training)
    listed=$(each_system "$members" backend=none)
    mapfile -t paths <<<"$listed"
    svms=()
    for kernel in "${paths[@]}"; do svms+=("$(step train-svm "$kernel")"); done
    weights=$(step train-fusion --method "$method" "${svms[@]}")
    step fuse --fusion "$weights" "${scores[@]}"
    ;;
  *) fail 2 "trained_on is '$trained_on'; choose cv, training or oracle." ;;
esac
