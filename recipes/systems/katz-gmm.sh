# katz-gmm: the GMM baseline of Katz et al., on their front end and a UBM for each gender.
: "${frontend:=mfcc-katz}" "${normalise:=cmvn}" "${pca:=no}" "${ubm_gender:=same}" "${impostor_gender:=same}"
: "${tau:=14}" "${iterations:=1}"
system gmm-llr
