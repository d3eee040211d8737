# katz-vote: one-versus-one voting on the supervectors of Katz et al. A test's gender is unknown, so one UBM serves all.
: "${frontend:=mfcc-katz}" "${normalise:=cmvn}" "${pca:=no}" "${tau:=14}" "${iterations:=1}"
system supervector-vote
