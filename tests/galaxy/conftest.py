import os

# These need the server that 'python -m galaxy_tools test' starts.
collect_ignore = [] if "EPICAST_GALAXY_URL" in os.environ else ["on_server"]
