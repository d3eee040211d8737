# best: Fisher kernels with NAP and T-norm on several front ends, fused equally. It uses no trial labels.
: "${components:=512}" "${nap_rank:=32}" "${cohort:=200}"
[[ $components =~ ^[0-9]+$ ]] || fail 2 "components is '$components'; give a whole number."
member() { system fisher compensation=nap norm=t normalise=cmvn power=0.6 "$@"; }
half=$(((components + 1) / 2)) quarter=$(((components + 3) / 4))
plp=$(member frontend=plp-fine)
mfcc=$(member frontend=mfcc-fine)
lpcc=$(member frontend=lpcc-fine)
occupancy=$(member frontend=plp-fine components="$quarter" divide_by=occupancy power=1)
high=$(member frontend=lpcc-high components="$half")
raw=$(member frontend=lpcc components="$half" normalise=none)
step fuse "$plp" "$mfcc" "$lpcc" "$occupancy" "$high" "$raw"
