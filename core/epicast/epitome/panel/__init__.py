"""Reference cells' peaks: building, storing, viewing and checking against a panel."""
