"""Error rates, significance, plots and the report."""
