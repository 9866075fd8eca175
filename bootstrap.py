"""Install epicast into .venv beside this file, then run the demo or the tests.

python3 bootstrap.py demo
python3 bootstrap.py test [PYTEST ARGUMENTS]
python3 bootstrap.py lint
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
DEVELOPMENT = ".[test,dask,kipoi,galaxy,reads]"
TASKS = {
    "demo": (".", [["epicast", "demo", "-o", "demo"]]),
    "test": (DEVELOPMENT, [["pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]]),
    "lint": (DEVELOPMENT, [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"]]),
}


def run(program: str, *arguments: str) -> None:
    path = f"{ENVIRONMENT / 'bin'}{os.pathsep}{os.environ['PATH']}"
    command = [str(ENVIRONMENT / "bin" / program), *arguments]
    if status := subprocess.run(command, cwd=ROOT, env=os.environ | {"PATH": path}).returncode:
        sys.exit(status)


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    requirement, commands = TASKS[sys.argv[1]]
    if not (ENVIRONMENT / "bin" / "pip").exists():
        venv.create(ENVIRONMENT, with_pip=True)
    print("Installing into .venv. The first time takes a few minutes.", flush=True)
    run("pip", "install", "--quiet", "--editable", requirement)
    for command in commands:
        run(*command, *sys.argv[2:])


if __name__ == "__main__":
    main()
