# gpk: SVMs on MAP means in the feature space of a static kernel between frames.
: "${components:=16}" "${frontend:=plp}" "${tau:=1}" "${iterations:=1}" "${metric:=identity}"
: "${frame_kernel:=polynomial}" "${order:=2}" "${frame_variance:=0}" "${method:=auto}" "${max_frames:=0}"
feats=$(features "$frontend")
ubm=$(step train-ubm --components "$components" "$feats/background.h5")
svm_on gpk --tau "$tau" --iterations "$iterations" --metric "$metric" --frame-kernel "$frame_kernel" \
  --frame-degree "$order" --frame-variance "$frame_variance" --method "$method" --max-frames "$max_frames" \
  -- "$ubm" "$feats"/*.h5
