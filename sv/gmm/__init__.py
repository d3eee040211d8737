"""Diagonal Gaussian mixtures: posteriors, training, adaptation and divergences."""
