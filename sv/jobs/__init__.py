"""Cached steps, and job arrays on one machine or on Slurm."""
