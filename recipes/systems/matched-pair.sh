# matched-pair: SVMs on the exponential of the matched-pair bound between utterance GMMs.
: "${max_impostors:=2000}"
system variational divergence=matched-pair
