# katz-nap: the supervector SVM of Katz et al., with nuisance attribute projection.
: "${compensation:=nap}" "${nap_rank:=32}"
system katz-svm
