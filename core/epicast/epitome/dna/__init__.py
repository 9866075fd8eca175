"""The second stage, which reads the genome: better tracks for factors with a motif, and tracks without references."""
