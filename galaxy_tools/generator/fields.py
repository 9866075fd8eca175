"""One command line option as a field of a form, and as the template that puts its value back on the command line.

The template functions (`quoted`, `words`, `facts`, `listed` and others) are defined in macros.xml.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import click
import galaxyxml.tool.parameters as xml
from lxml import etree

from epicast.cli.options import AssayFile
from galaxy_tools.generator import vocabulary


@dataclass
class Field:
    """`arguments` go after the command, and `datasets` list for job.py the files that those name."""

    inputs: list[xml.XMLParam]
    arguments: list[str] = field(default_factory=list)
    datasets: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Option:
    """A click parameter, with the wording and datatypes that one tool gives it. `section` ends in a dot."""

    parameter: click.Parameter
    section: str = ""
    overrides: dict[str, str] = field(default_factory=dict)

    @property
    def flag(self) -> str:
        return max(self.parameter.opts, key=len) if isinstance(self.parameter, click.Option) else ""

    @property
    def name(self) -> str:
        return self.flag.lstrip("-").replace("-", "_") or str(self.parameter.name)

    @property
    def variable(self) -> str:
        return f"${self.section}{self.name}"

    @property
    def label(self) -> str:
        return self.overrides.get("label", vocabulary.label(self.name))

    @property
    def help(self) -> str:
        return self.overrides.get("help", getattr(self.parameter, "form_help", ""))

    @property
    def formats(self) -> str:
        return self.overrides.get("formats", vocabulary.FORMATS.get(self.name, "data"))

    @property
    def is_measured(self) -> bool:
        return self.name in vocabulary.MEASURED

    @property
    def default(self) -> Any:
        return self.parameter.to_info_dict()["default"]

    def attributes(self, more_help: str = "") -> dict[str, Any]:
        identity = {"argument": self.flag} if self.flag else {"name": self.name}
        return {**identity, "label": self.label, "help": f"{self.help} {more_help}".strip() or None}


# The value of a list's first entry where no default would be right. A form cannot be run with it.
UNDECIDED = "undecided"
Builder = Callable[[Option], Field]
# By value, a choice's text and inputs.
Cases = dict[str, tuple[str, list[xml.XMLParam]]]


def holding(parent: xml.XMLParam, *children: xml.XMLParam) -> xml.XMLParam:
    parent.node.extend(child.node for child in children)
    return parent


def block(opening: str, *lines: str) -> list[str]:
    """A Cheetah `#if` or `#for` around some lines."""
    return [opening, *(f"    {line}" for line in lines), f"#end {opening.split()[0].lstrip('#')}"]


def rule(expression: str, message: str) -> xml.XMLParam:
    """A condition on a field's `value`, without which the form cannot be run."""
    validator = xml.ValidatorParam("expression", message=message)
    validator.node.text = expression
    return validator


def select(choices: Mapping[str, str], default: str | None = None, **attributes: Any) -> xml.XMLParam:
    """A list in the order of `choices`, which are texts by value. By default the first is chosen."""
    param, default = xml.SelectParam(**attributes), default or next(iter(choices))
    holding(param, *(xml.SelectOption(value, text, selected=value == default) for value, text in choices.items()))
    return holding(param, rule(f"value != '{UNDECIDED}'", "Choose one.")) if UNDECIDED in choices else param


def undecided(choices: Mapping[str, str]) -> dict[str, str]:
    return {UNDECIDED: "(Choose one)", **choices}


def data_input(formats: str, measured: bool = False, **attributes: Any) -> xml.XMLParam:
    """A dataset or collection. If it must be `measured`, the form refuses epicast's own results."""
    param = xml.DataParam(format=formats, **attributes)
    applies = {
        "only_signal": formats == vocabulary.SIGNAL,
        "only_unconverted": formats == vocabulary.ACCESSIBILITY,
        "only_measured": measured,
    }
    return holding(param, *(xml.Expand(macro) for macro in applies if applies[macro]))


def conditional(name: str, label: str, cases: Cases, hint: str | None = None) -> xml.XMLParam:
    """A list called `source`, and the inputs of each of its choices. The first is the default."""
    choices = {value: text for value, (text, _) in cases.items()}
    source = select(choices, name="source", label=label, help=hint)
    whens = (holding(xml.When(value), *inputs) for value, (_, inputs) in cases.items())
    return holding(xml.Conditional(name), source, *whens)


def text_input(required: bool = False, **attributes: Any) -> xml.XMLParam:
    """Any text, unchanged: templates must pass it through `quoted`."""
    param = xml.TextParam(optional=not required, require_non_empty=required, **attributes)
    etree.SubElement(param.node, "sanitizer", sanitize="false")
    return param


def automatic(option: Option) -> Field:
    """The field that suits an option's type."""
    kind = option.parameter.type
    if isinstance(kind, AssayFile):
        return named_datasets(option)
    if isinstance(kind, click.Path):
        return _dataset(option)
    if option.parameter.multiple:
        return _several_texts(option)
    if isinstance(kind, click.Choice):
        return _choice(option, [str(choice) for choice in kind.choices])
    if getattr(option.parameter, "is_flag", False):
        return _switch(option)
    if isinstance(kind, click.types.IntParamType | click.types.FloatParamType):
        return _number(option)
    param = text_input(option.parameter.required, value=option.default, **option.attributes())
    return Field([param], block(f"#if str({option.variable})", f"{option.flag} $quoted({option.variable})"))


def named_datasets(option: Option, name_input: xml.XMLParam | None = None) -> Field:
    """`--flag ASSAY=FILE`, any number of times."""
    name_input = name_input or text_input(True, name="assay", label="Factor or mark", help="Such as H3K27ac.")
    dataset = data_input(option.formats, option.is_measured, name="dataset", label="Dataset")
    repeat = holding(xml.Repeat(option.name, option.label, help=option.help), name_input, dataset)
    loop = f"#for $row in {option.variable}"
    arguments = block(loop, f"{option.flag} $quoted($row.assay)=$quoted($row.dataset)")
    return Field([repeat], arguments, block(loop, f"$listed('{option.name}', $facts($row.dataset))"))


def _dataset(option: Option) -> Field:
    optional = not option.parameter.required
    param = data_input(option.formats, option.is_measured, optional=optional or None, **option.attributes())
    arguments = [f"{option.flag} $quoted({option.variable})".strip()]
    datasets = [f"$listed('{option.name}', $facts({option.variable}))"]
    if optional:
        arguments, datasets = (block(f"#if {option.variable}", *lines) for lines in (arguments, datasets))
    return Field([param], arguments, datasets)


def _several_texts(option: Option) -> Field:
    # Cells' names hold commas and spaces, and assays' names spaces. Those of chromosomes and numbers hold neither.
    splitter = {"CELL": "lines", "ASSAY": "phrases", "TARGET": "phrases"}.get(option.parameter.metavar or "", "words")
    attributes = option.attributes("One per line." if splitter == "lines" else "Separate several with commas.")
    param = text_input(option.parameter.required, area=splitter == "lines" or None, **attributes)
    return Field([param], block(f"#for $value in ${splitter}({option.variable})", f"{option.flag} $quoted($value)"))


def _choice(option: Option, values: list[str]) -> Field:
    choices = {value: vocabulary.CHOICES.get(value, value) for value in values}
    param = select(choices if option.default else undecided(choices), option.default, **option.attributes())
    return Field([param], [f"{option.flag} '{option.variable}'"])


def _switch(option: Option) -> Field:
    off = "".join(option.parameter.secondary_opts)
    param = xml.BooleanParam(checked=bool(option.default), truevalue=option.flag, falsevalue=off, **option.attributes())
    return Field([param], [option.variable])


def _number(option: Option) -> Field:
    kind, optional = option.parameter.type, option.default is None
    param = (xml.IntegerParam if isinstance(kind, click.types.IntParamType) else xml.FloatParam)(
        value="" if optional else option.default,
        optional=optional or None,
        min=getattr(kind, "min", None),
        max=getattr(kind, "max", None),
        **option.attributes(),
    )
    argument = f"{option.flag} {option.variable}"
    return Field([param], block(f"#if str({option.variable})", argument) if optional else [argument])
