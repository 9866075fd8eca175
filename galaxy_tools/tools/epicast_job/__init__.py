"""The parts of job.py."""
