# best: Fisher and MLLR kernels with NAP and T-norm on several front ends, fused equally. It uses no trial labels.
: "${components:=512}" "${nap_rank:=32}" "${cohort:=200}"
[[ $components =~ ^[0-9]+$ && $nap_rank =~ ^[0-9]+$ ]] || fail 2 "components and nap_rank are whole numbers."
member() { system "$1" compensation=nap norm=t normalise=cmvn power=0.6 "${@:2}"; }
half=$(((components + 1) / 2)) quarter=$(((components + 3) / 4)) half_rank=$(((nap_rank + 1) / 2))
plp=$(member fisher frontend=plp-fine)
mfcc=$(member fisher frontend=mfcc-fine)
lpcc=$(member fisher frontend=lpcc-fine)
occupancy=$(member fisher frontend=plp-fine components="$quarter" divide_by=occupancy power=1)
high=$(member fisher frontend=lpcc-high components="$half")
raw=$(member fisher frontend=lpcc components="$half" normalise=none)
warped=$(member fisher frontend=plp components="$half" normalise=warp nap_rank="$half_rank")
transforms=$(member mllr frontend=plp-fine nap_rank="$half_rank")
step fuse "$plp" "$mfcc" "$lpcc" "$occupancy" "$high" "$raw" "$warped" "$transforms"
