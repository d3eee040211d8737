# supervector-wccn: GMM supervectors, shrunk along the directions in which a speaker's sessions differ.
: "${compensation:=wccn}" "${wccn_smoothing:=0.5}"
system supervector
