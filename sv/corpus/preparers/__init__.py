"""Building tasks from corpora."""
