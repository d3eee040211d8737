# ivector-plda: i-vectors scored by PLDA or, with scoring=cosine, by their cosine.
: "${components:=512}" "${frontend:=plp}" "${rank:=200}" "${scoring:=plda}" "${plda_smoothing:=0.4}"
[[ $scoring =~ ^(plda|cosine)$ ]] || fail 2 "scoring is '$scoring'; ivector-plda takes plda or cosine."
feats=$(features "$frontend")
ubm=$(step train-ubm --components "$components" "$feats/background.h5")
extractor=$(step train-ivector --rank "$rank" "$ubm" "$feats/background.h5")
vectors=$(step extract-vectors "$extractor" "$feats/enrol.h5" "$feats/test.h5")
if [[ $scoring == plda ]]; then
  background=$(step extract-vectors "$extractor" "$feats/background.h5")
  plda=$(step train-plda --smoothing "$plda_smoothing" "$task/background" "$background")
  step score "$task" "$plda" "$vectors"
else
  step score "$task" "$vectors"
fi
