"""Our method, which is the default."""
