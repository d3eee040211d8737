# jfa: joint factor analysis, scored by likelihood ratio or, with scoring=kernel, by SVMs on the speaker factors.
: "${components:=512}" "${frontend:=plp}" "${speaker_rank:=100}" "${session_rank:=30}" "${residual_iterations:=1}"
: "${scoring:=ratio}" "${integrate_speaker:=true}"
[[ $scoring =~ ^(ratio|kernel)$ ]] || fail 2 "scoring is '$scoring'; jfa takes ratio or kernel."
feats=$(features "$frontend")
ubm=$(step train-ubm --components "$components" "$feats/background.h5")
jfa=$(step train-jfa --speaker-rank "$speaker_rank" --session-rank "$session_rank" \
  --residual-iterations "$residual_iterations" "$task/background" "$ubm" "$feats/background.h5")
if [[ $scoring == kernel ]]; then
  factors=$(step extract-vectors "$jfa" "$feats"/*.h5)
  svm_on vectors --unit-length -- "$factors"
else
  step score "--integrate-speaker=$integrate_speaker" "$task" "$jfa" "$feats/enrol.h5" "$feats/test.h5"
fi
