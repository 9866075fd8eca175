"""Which factors differ between samples, and where."""
