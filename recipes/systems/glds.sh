# glds: SVMs on the mean of the expanded frames, which must not be warped.
: "${frontend:=plp}" "${normalise:=none}" "${metric:=identity}"
: "${frame_kernel:=polynomial}" "${order:=2}" "${frame_variance:=0}" "${method:=auto}" "${max_frames:=0}"
feats=$(features "$frontend")
svm_on glds --metric "$metric" --frame-kernel "$frame_kernel" --frame-degree "$order" \
  --frame-variance "$frame_variance" --method "$method" --max-frames "$max_frames" -- "$feats"/*.h5
