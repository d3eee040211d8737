# supervector: the parametric kernel under the GMM-supervector metric, with lengths normalised.
: "${components:=512}" "${frontend:=plp}" "${tau:=10}" "${iterations:=1}" "${spherical:=true}"
gmms=$(utterance_gmms --tau "$tau" --iterations "$iterations")
svm_on parametric --metric supervector -- "$gmms"/*.h5
