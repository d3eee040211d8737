"""Kernels between utterances, and the Gram blocks that they end as."""
