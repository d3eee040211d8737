# variational: SVMs on the exponential of a variational divergence between utterance GMMs.
: "${components:=512}" "${frontend:=plp}" "${tau:=1}" "${iterations:=1}" "${max_impostors:=500}"
: "${divergence:=variational}" "${alpha:=0}" "${polarise:=false}" "${normalise_models:=false}"
: "${ubms:=one}" "${short_frames:=0}" "${short_components:=128}"
score_gmms() {
  local options=(--alpha "$alpha" "--polarise=$polarise" "--normalise-models=$normalise_models")
  [[ $divergence,$ubms != matched-pair,gender ]] || options+=(--mixed-ubms)
  svm_on "$divergence" "${options[@]}" -- "$@"
}
on_gmms score_gmms --tau "$tau" --iterations "$iterations"
