# frame-svm: SVMs on single frames. Training time grows as background_speakers × frames².
: "${frontend:=plp}" "${background_speakers:=20}" "${frames:=500}" "${test_frames:=500}" "${width:=0.25}" "${cost:=1}"
feats=$(features "$frontend")
impostors=$feats/impostors.h5
[[ -e $impostors ]] || impostors=$feats/background.h5
svms=$(step train-frame-svm --speakers "$background_speakers" --frames "$frames" --test-frames "$test_frames" \
  --width "$width" --cost "$cost" "$task" "$impostors" "$feats/enrol.h5")
step score "$task" "$svms" "$feats/test.h5"
