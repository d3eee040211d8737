"""Import and export: Kaldi, HTK, NumPy and BOSARIS files."""
