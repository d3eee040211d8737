# katz-frame-svm: the SVMs on single frames of Katz et al., each model against each of some background speakers.
: "${frontend:=mfcc-katz}" "${normalise:=cmvn}" "${pca:=no}" "${ubm_gender:=same}" "${impostor_gender:=same}"
system frame-svm
