"""The two steps of a job. INPUTS is the file in which the tool's template lists the job's datasets."""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

import click

from epicast.errors import EpicastError

from . import sheets, wording
from .forms import forms
from .inputs import NO_BUILD, Input, assembly_of, build_of, check_builds, check_given_once, make_links, read_inputs
from .outputs import described, elements, in_words

_REPORT = Path("out/report.html")
_inputs_argument = click.argument("listing", metavar="INPUTS", type=click.File(encoding="utf-8"))


@click.group()
def job() -> None:
    pass


@job.command(context_settings={"allow_interspersed_args": False})
@_inputs_argument
@click.argument("command")
@click.argument("arguments", nargs=-1)
def run(listing: TextIO, command: str, arguments: tuple[str, ...]) -> None:
    """Run `epicast COMMAND ARGUMENTS`, with a link of its own name in place of each dataset's path."""
    inputs = read_inputs(listing)
    try:
        _prepare(inputs, arguments)
        line = ["epicast", *command.split(), *(_with_link(argument, inputs) for argument in arguments)]
        done = subprocess.run(line, stderr=subprocess.PIPE, text=True, errors="replace", check=False)
        status, messages = done.returncode, done.stderr
    except EpicastError as error:
        status, messages = 1, f"Error: {error}"
    messages = wording.failure_first(messages) if status else messages
    click.echo(wording.for_form(messages, command, inputs), err=True, nl=False)
    if status:
        # As a shell reports a signal, by which Galaxy knows a job that ran out of memory.
        sys.exit(status if status > 0 else 128 - status)


def _prepare(inputs: Sequence[Input], arguments: Sequence[str]) -> None:
    check_given_once(inputs)
    make_links(inputs)
    check_builds(inputs)
    if sheets.SHEET in arguments:
        sheets.write_sheet(inputs)
    if sheets.LENGTHS in arguments:
        sheets.write_lengths(inputs)


def _with_link(argument: str, inputs: Sequence[Input]) -> str:
    for one in inputs:
        if one.path and (argument == one.path or argument.endswith(f"={one.path}")):
            return argument.removesuffix(one.path) + one.link
    return argument


@job.command()
@_inputs_argument
@click.argument("command")
@click.option("--subject", required=True, help="Whose results they are, for their names.")
def outputs(listing: TextIO, command: str, subject: str) -> None:
    """Tell Galaxy the outputs' genome build and the collections' elements, and word the report for its users."""
    inputs, form = read_inputs(listing), forms()[command]
    builds = [assembly_of(form["genome_of"])] if form["genome_of"] else []
    builds += [build_of(one) for one in inputs if one.option == "panel"]
    # Without a build of ours, Galaxy gives the outputs that of the inputs.
    dbkey = next(({"dbkey": build} for build in builds if build not in (None, NO_BUILD)), {})
    facts: dict[str, object] = {}
    files: dict[str, str] = {}
    for output in form["outputs"]:
        found = elements(output)
        files |= in_words(output, found)
        members = [described(element, output, subject) | dbkey for element in found] if output["depth"] else None
        facts[output["name"]] = dbkey if members is None else {"datasets": members}
    Path("galaxy.json").write_text(json.dumps(facts))

    names = [one.name for one in inputs]
    files = {file: words for file, words in files.items() if file not in names}
    if _REPORT.exists():
        wording.reword_page(_REPORT, lambda text: wording.with_outputs(wording.for_form(text, command, inputs), files))
