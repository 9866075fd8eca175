"""Around `epicast`, a Galaxy job checks and names the inputs, and words messages and results for Galaxy."""

from epicast_job.commands import job

if __name__ == "__main__":
    job()
