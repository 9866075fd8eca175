"""Reference cells' signal: building, storing, viewing and checking against a panel."""
