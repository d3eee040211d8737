"""A trained system packed in one file, for new recordings."""
