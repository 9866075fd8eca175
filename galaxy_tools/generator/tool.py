"""A tool's description, and its XML."""

import inspect
import textwrap
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import click
import galaxyxml.tool.parameters as xml
from galaxyxml.tool import Tool as XmlTool
from lxml import etree

from epicast.cli.main import epicast
from galaxy_tools.generator import naming
from galaxy_tools.generator.fields import Builder, Field, Option, automatic, holding

PROFILE = "26.0"
_JOB = "python '$__tool_directory__/job.py'"
# Galaxy decides these, and a report is always written.
NOT_IN_FORMS = ("output", "threads", "scheduler", "report")
# A collection of any suffix holds BED files, unless the job says otherwise.
_DATATYPES = {"": "bed", "bigWig": "bigwig", "narrowPeak": "encodepeak", "tsv": "tabular"}
_ARGUMENTS = ("PEAKS", "MATRIX", "PREDICTED", "OBSERVED")


class Output(NamedTuple):
    """A file of the job's folder, or a collection of them.

    A `path` with fields, such as `out/{target}.bed`, is a collection with an element for each row of the table
    `rows`. One that ends in `*` or `*.png` is a collection of the files that match. `when` is a Galaxy filter.
    """

    name: str
    path: str
    label: str
    meaning: str
    rows: str = ""
    when: str = ""

    @property
    def depth(self) -> int:
        return self.path.count("{") or int(self.path.endswith(("*", "*.png")))


REPORT = (
    Output("figures", "out/*.png", "figures", "the report's figures, as images."),
    Output(
        "report",
        "out/report.html",
        "report",
        "what was run, checks on the input, tables and figures. If Galaxy shows its source, download and open it.",
    ),
)


@dataclass(frozen=True)
class Tool:
    """What the command line does not say about a command.

    Attributes
    ----------
    form
        The options at the top of the form, in order. All others are folded away under 'Advanced options'.
    subject, topic
        For the outputs' names, template expressions from `naming`: whose results they are, and of which target.
    pickers, wording
        By option, a field in place of the automatic one, and a `label`, `help` or `formats` of this tool's own.
    left_out
        Options that another field of the form stands for.
    genome_of
        The file that knows the outputs' genome build, where that is not the panel.
    output, after
        The command's own output, and template lines that follow it.
    """

    command: str
    description: str
    form: tuple[str, ...]
    outputs: tuple[Output, ...]
    about: str
    example: str
    subject: str
    topic: str = ""
    pickers: dict[str, Builder] = field(default_factory=dict)
    wording: dict[str, dict[str, str]] = field(default_factory=dict)
    left_out: tuple[str, ...] = ()
    genome_of: str = ""
    output: str = "--output out"
    after: tuple[str, ...] = ()

    @property
    def id(self) -> str:
        return "_".join(["epicast", *self.command.split()])

    @property
    def name(self) -> str:
        return self.command.capitalize() if " " in self.command else f"epicast {self.command}"


def commands(group: click.Group = epicast) -> dict[str, click.Command]:
    """Every command that can be run, by its words after `epicast`."""
    found: dict[str, click.Command] = {}
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            found |= {f"{name} {inner}": leaf for inner, leaf in commands(command).items()}
        else:
            found[name] = command
    return found


def _options(tool: Tool) -> list[Option]:
    """Those that have a field."""
    parameters = {Option(parameter).name: parameter for parameter in commands()[tool.command].params}
    if unknown := {*tool.form, *tool.pickers, *tool.wording, *tool.left_out} - set(parameters):
        raise ValueError(f"'epicast {tool.command}' has no option {min(unknown)}, which its tool describes.")
    return [
        Option(parameter, "" if name in tool.form else "advanced.", tool.wording.get(name, {}))
        for name, parameter in parameters.items()
        if name not in (*tool.left_out, *NOT_IN_FORMS)
    ]


def form_facts(tool: Tool) -> dict[str, Any]:
    """What job.py must know of a tool, to name its fields in messages and to find its outputs."""
    fields = {
        option.flag: f"'{option.label}'" + " (under 'Advanced options')" * bool(option.section)
        for option in _options(tool)
        if option.flag
    }
    outputs = [
        {"name": one.name, "label": one.label, "path": one.path, "rows": one.rows, "depth": one.depth}
        for one in tool.outputs
    ]
    return {"name": tool.name, "fields": fields, "genome_of": tool.genome_of, "outputs": outputs}


def tool_xml(tool: Tool) -> str:
    command = commands()[tool.command]
    built = {option.name: tool.pickers.get(option.name, automatic)(option) for option in _options(tool)}
    main = [built.pop(name) for name in tool.form]
    advanced = list(built.values())
    fields, family = main + advanced, tool.command.split()[0] if " " in tool.command else "other"

    root = XmlTool(
        tool.name,
        tool.id,
        "@TOOL_VERSION@+galaxy@VERSION_SUFFIX@",
        tool.description,
        "epicast",
        profile=PROFILE,
        macros=["macros.xml", "release.xml", f"{family}_tests.xml"],
        version_command="epicast --version",
        command_override=_command_lines(tool, fields, command),
    )
    root.root.set("license", "MIT")
    root.add_comment(" Generated by 'python -m galaxy_tools generate'. ")
    root.command = xml.Command(detect_errors="exit_code")
    root.edam_topics = xml.Expand("topics")
    root.citations = xml.Expand(f"{family}_citations")
    datasets = "\n".join(["", "@FUNCTIONS@", *(line for one in fields for line in one.datasets), ""])
    root.configfiles = holding(xml.Configfiles(), xml.Configfile("job_inputs", datasets))
    holding(root.inputs, *(param for one in main for param in one.inputs))
    if advanced:
        section = xml.Section("advanced", "Advanced options", expanded=False)
        holding(root.inputs, holding(section, *(param for one in advanced for param in one.inputs)))
    holding(root.outputs, *(_output_xml(tool, output) for output in tool.outputs))
    root.help = _help(tool, command)
    tree = etree.fromstring(root.export(), etree.XMLParser(strip_cdata=False, remove_blank_text=True))
    tree.find("version_command").addprevious(etree.Element("expand", macro="job_files"))
    etree.indent(tree, "    ")
    tree.find("command").text = etree.CDATA(f"\n{tree.findtext('command')}\n    ")
    for validator in tree.xpath("//validator[@type != 'expression']"):
        validator.text = None
    return etree.tostring(tree, encoding="unicode") + "\n"


def _command_lines(tool: Tool, fields: list[Field], command: click.Command) -> list[str]:
    arguments = [line for one in fields for line in one.arguments]
    arguments += ['--threads "\\${GALAXY_SLOTS:-1}"' for parameter in command.params if parameter.name == "threads"]
    return [
        "@FUNCTIONS@",
        "@CACHES@",
        f"#set $subject_name = {tool.subject}",
        f"{_JOB} run '$job_inputs' '{tool.command}'",
        *(f"    {line}" for line in (*arguments, tool.output)),
        *tool.after,
        f"&& {_JOB} outputs '$job_inputs' '{tool.command}' --subject $quoted($subject_name)",
    ]


def _output_xml(tool: Tool, output: Output) -> xml.XMLParam:
    label = naming.label(tool.subject, tool.topic, output.label)
    suffix = PurePosixPath(output.path).suffix.lstrip(".")
    datatype = _DATATYPES.get(suffix, suffix)
    if output.depth:
        node = xml.OutputCollection(output.name, type=":".join(["list"] * output.depth), label=label)
        holding(node, xml.DiscoverDatasets(None, format=datatype, from_provided_metadata=True))
    else:
        node = xml.OutputData(output.name, datatype, label=label, from_work_dir=output.path, hidden=None)
    return holding(node, xml.OutputFilter(output.when)) if output.when else node


def _help(tool: Tool, command: click.Command) -> str:
    summary = " ".join(inspect.cleandoc(command.help or "").split("\n\n")[0].split()).partition(". ")[0].rstrip(".")
    summary = " ".join(word.lower() if word.strip(",") in _ARGUMENTS else word for word in summary.split())
    outputs = "\n".join(f"- **{one.label[0].upper()}{one.label[1:]}**: {one.meaning}" for one in tool.outputs)
    about, example = (textwrap.dedent(text).strip() for text in (tool.about, tool.example))
    return f"\n**What it does**\n\n{summary}.\n\n{about}\n\n**Example**\n\n{example}\n\n**Outputs**\n\n{outputs}\n    "
