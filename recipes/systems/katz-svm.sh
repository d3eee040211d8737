# katz-svm: the supervector SVM of Katz et al. As in the paper, the supervectors keep their lengths.
: "${frontend:=mfcc-katz}" "${normalise:=cmvn}" "${pca:=no}" "${ubm_gender:=same}" "${impostor_gender:=same}"
: "${tau:=14}" "${iterations:=1}" "${spherical:=false}"
system supervector
