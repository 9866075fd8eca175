"""The HTML reports of `predict` and `evaluate`."""
