"""Nuisance compensation, factor analysis, i-vectors and PLDA."""
