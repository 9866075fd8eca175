"""The method as Morrow et al. published it."""
