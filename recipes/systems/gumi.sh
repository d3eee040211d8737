# gumi: SVMs on the GMM-UBM mean intervals of a GMM adapted to each utterance, with lengths normalised.
: "${components:=512}" "${frontend:=plp}" "${tau:=10}" "${iterations:=1}" "${spherical:=true}"
gmms=$(utterance_gmms --tau "$tau" --iterations "$iterations" --adapt means,variances)
svm_on gumi -- "$gmms"/*.h5
