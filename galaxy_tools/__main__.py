"""`python -m galaxy_tools`"""

import signal
import sys
from collections.abc import Callable
from pathlib import Path

import click
import platformdirs

from galaxy_tools.generator.files import generated_files
from galaxy_tools.local import checks, examples, history, server

_HOME = platformdirs.user_data_path("epicast-galaxy")
_FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)


def galaxy_option(command: Callable[..., None]) -> Callable[..., None]:
    return click.option(
        "--galaxy",
        "environment",
        type=_FOLDER,
        default=_HOME / "environment",
        envvar="EPICAST_GALAXY",
        show_default=True,
        show_envvar=True,
        help="Galaxy's virtual environment. It is installed there unless it exists.",
    )(command)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
def main() -> None:
    """Generate, try and test epicast's Galaxy tools."""
    # Leaving by an exception stops the server.
    for name in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(name, lambda number, _: sys.exit(128 + number))


@main.command()
def generate() -> None:
    """Write the tools' XML, the tool list and the conda recipe, and complete the workflows."""
    for path, text in generated_files().items():
        path.write_text(text, encoding="utf-8")


@main.command("test-data")
def test_data() -> None:
    """Write test-data/galaxy again, from the other simulated files."""
    examples.write_examples()


@main.command()
@galaxy_option
@click.option("--state", type=_FOLDER, default=_HOME / "state", show_default=True, help="Where histories are kept.")
@click.option("--port", type=click.IntRange(0, 65535), default=8080, show_default=True)
def serve(environment: Path, state: Path, port: int) -> None:
    """Start a Galaxy on this machine with the tools, the workflows and example data."""
    server.install(environment)
    click.echo("Starting Galaxy, which takes a minute or two.", err=True)
    with server.running(environment, state, port) as galaxy:
        history.add_examples(galaxy)
        click.echo(f"Open {galaxy.url} and log in as {server.USER} with the password {galaxy.password}")
        click.echo("Ctrl-C stops the server.")
        signal.pause()


@main.command()
@click.argument("only", nargs=-1, type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path))
@galaxy_option
@click.option("--quick", is_flag=True, help="On the server, test only one Epitome and one Ocelot workflow.")
@click.option("--results", type=_FOLDER, default="build/galaxy", show_default=True, help="For reports and logs.")
def test(only: tuple[Path, ...], environment: Path, quick: bool, results: Path) -> None:
    """Lint everything, and run all tool, workflow and browser tests on a fresh Galaxy, or ONLY those of these files."""
    checks.lint()
    server.install(environment)
    with checks.test_server(environment, results) as galaxy:
        checks.run_planemo(galaxy, only or (checks.QUICK if quick else checks.EVERYTHING), results)
        if not (only or quick):
            checks.run_browser_tests(galaxy)


if __name__ == "__main__":
    main()
