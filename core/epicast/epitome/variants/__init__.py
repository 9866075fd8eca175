"""Variants from a VCF file, ranked by how much they change the motif of a factor that binds there in this cell."""
