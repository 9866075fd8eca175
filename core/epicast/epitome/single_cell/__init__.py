"""Clusters of single cells as queries."""
