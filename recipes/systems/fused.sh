# fused: the average of the Fisher kernel on PLP and the supervector kernel on MFCC. It uses no labels.
: "${components:=512}"
first=$(system fisher frontend=plp)
second=$(system supervector frontend=mfcc)
step fuse "$first" "$second"
