# bhattacharyya: SVMs on the affinity between single Gaussians with full covariances, which warping leaves distinct.
: "${frontend:=plp}"
feats=$(features "$frontend")
svm_on bhattacharyya -- "$feats"/*.h5
