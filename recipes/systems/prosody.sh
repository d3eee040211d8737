# prosody: SVMs on N-grams of the binned duration, pitch and energy of pseudo-syllables.
: "${prosody_frontend:=prosody}" "${bins:=6}" "${orders:=1+2}"
feats=$(normalise=none pca=no features "$prosody_frontend")
svm_on prosody --bins "$bins" --orders "${orders//+/,}" -- "$feats"/*.h5
