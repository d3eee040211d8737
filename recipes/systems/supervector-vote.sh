# supervector-vote: closed-set identification by an SVM on supervectors for each pair of models.
: "${components:=512}" "${frontend:=plp}" "${tau:=10}" "${iterations:=1}" "${spherical:=true}"
gmms=$(utterance_gmms --tau "$tau" --iterations "$iterations")
kernel=$(max_impostors=0 kernel_of parametric --metric supervector --impostors enrol -- "$gmms"/*.h5)
step vote-svm "$task" "$kernel"
