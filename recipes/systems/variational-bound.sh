# variational-bound: SVMs on the exponential of the variational upper bound between utterance GMMs.
system variational divergence=variational-bound
