# gdk: SVMs on derivatives in the feature space of a static kernel between frames.
# form=explicit and form=viterbi train the GMMs on expanded frames, and form=llr scores with those GMMs alone.
: "${components:=16}" "${frontend:=plp}" "${tau:=25}" "${iterations:=2}" "${top:=10}" "${divide_by:=occupancy}"
: "${form:=approximate}" "${frame_kernel:=polynomial}" "${order:=2}" "${frame_variance:=0}"
: "${method:=auto}" "${max_frames:=0}"
[[ $form =~ ^(approximate|explicit|viterbi|llr)$ ]] || fail 2 "form is approximate, explicit, viterbi or llr."
[[ $form == approximate || $frame_kernel =~ ^(linear|polynomial)$ ]] ||
  fail 2 "form=$form needs frame_kernel=linear or polynomial."

feats=$(features "$frontend")
if [[ $form != approximate && $frame_kernel == polynomial ]]; then
  plain=$feats feats=$(mktemp -d "$sv_run/expanded-XXXXXX")
  for file in "$plain"/*.h5; do
    expanded=$(step expand-frames --degree "$order" "$file")
    ln -s "$expanded" "$feats/${file##*/}"
  done
fi
ubm=$(step train-ubm --components "$components" "$feats/background.h5")
models=$(step map-adapt --tau "$tau" --iterations "$iterations" --models "$task" "$ubm" "$feats/enrol.h5")

case $form in
  llr) step score --top "$top" "$task" "$models" "$feats/test.h5" ;;
  approximate)
    svm_on gdk --top "$top" --metric "${metric:-identity}" --normalise "$divide_by" --frame-kernel "$frame_kernel" \
      --frame-degree "$order" --frame-variance "$frame_variance" --method "$method" --max-frames "$max_frames" \
      -- "$models" "$feats"/*.h5
    ;;
  *)
    viterbi=false
    [[ $form == explicit ]] || viterbi=true
    svm_on derivative --top "$top" --metric "${metric:-diagonal}" --normalise "$divide_by" "--viterbi=$viterbi" \
      -- "$models" "$feats"/*.h5
    ;;
esac
