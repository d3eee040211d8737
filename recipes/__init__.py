"""The shell recipes, shipped as package data."""
