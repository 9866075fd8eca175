"""Fields where a form offers more than a terminal can: lists, collections and the server's panels."""

from dataclasses import replace
from typing import Any

import galaxyxml.tool.parameters as xml

from epicast.catalogue.sources import ASSEMBLIES
from epicast.epitome.trust.grades import GRADES
from epicast.io import containers
from epicast.names import ACCESSIBILITY_ASSAYS
from epicast.reporting.info import pretrained_models
from galaxy_tools.generator.fields import (
    UNDECIDED,
    Builder,
    Cases,
    Field,
    Option,
    automatic,
    block,
    conditional,
    data_input,
    holding,
    named_datasets,
    rule,
    select,
    text_input,
    undecided,
)
from galaxy_tools.generator.vocabulary import TABLE
from galaxy_tools.tools.epicast_job.sheets import LENGTHS, SHEET

# In a list, it stands for what the next field says.
OTHER = "other"
_TABLE_COLUMNS = {
    "epicast_panels": ("value", "dbkey", "name", "method", "path"),
    "all_fasta": ("value", "dbkey", "name", "path"),
}
# A workflow's form knows no rules, but it cannot be run with an empty value.
_EMPTY = ""
# Galaxy does not highlight this kind of list, so the entry itself says why the form cannot be run.
_UNDECIDED_CASE: Cases = {UNDECIDED: ("(Choose one, or the tool cannot be run)", [])}
_NO_PANEL = (
    "If none is listed, the build may be wrong: click the dataset's pencil in the history and set 'Database/Build'. "
    "If it is right, choose another entry under '{label}', or ask your administrator for a panel."
)
_GRADES_HELP = (
    "Type to search. The grade says how many called peaks should be real with the pretrained model and the ENCODE "
    "panel: {shares}. The report grades your own run."
)
_MARKS = (
    *("H3K4me1", "H3K4me2", "H3K4me3", "H3K9ac", "H3K9me2", "H3K9me3", "H3K27ac", "H3K27me3"),
    *("H3K36me3", "H3K79me2", "H4K20me1", "H2A.Z"),
)


def panel(method: str, build_of: str | None = None, liftable: bool = False, needed: bool = False) -> Builder:
    """A panel of the server or of the history. The server's are those of the genome build of the input `build_of`.

    The form starts without one only if the command can do without, and it is not `needed` for a full result.
    """

    def build(option: Option) -> Field:
        def history(optional: bool | None = None) -> xml.XMLParam:
            hint = f"From the tool '{method} panel'."
            return xml.DataParam("dataset", format="h5", optional=optional, label="Panel from my history", help=hint)

        cases: Cases = {
            "server": ("A panel installed on this server", [_installed_panels(method, build_of, option.label)]),
            "history": ("A panel from my history", [history()]),
        }
        if liftable:
            hint = "Give the liftover chain under 'Advanced options'."
            lifted = _installed_panels(method, hint=hint)
            cases["lifted"] = ("An installed panel of another genome build (lifts my peaks)", [lifted])
        # A workflow cannot switch between cases.
        cases["either"] = ("For workflows: either kind", [_panels_for_workflows(method, option, needed), history(True)])
        if not option.parameter.required:
            cases = cases | {"none": ("None", [])} if needed else {"none": ("None", [])} | cases
        return _one_of(option, cases)

    return build


def _one_of(option: Option, cases: Cases, label: str | None = None, hint: str | None = None) -> Field:
    """A choice between sources of a file, each with an input called `dataset` or `installed`, or with none."""
    picked = f"$picked({option.variable})"
    arguments = block(f"#if {picked}", f"{option.flag} $quoted({picked}['path'])".strip())
    datasets = block(f"#if {picked}", f"$listed('{option.name}', {picked})")
    return Field([conditional(option.name, label or option.label, cases, hint)], arguments, datasets)


def _from_table(table: str, filters: list[xml.XMLParam], *rules: xml.XMLParam, **attributes: Any) -> xml.XMLParam:
    # Galaxy can add entries to a table's list only if the tool names the columns.
    columns = (xml.Column(name, index) for index, name in enumerate(_TABLE_COLUMNS[table]))
    options = holding(xml.Options(from_data_table=table), *columns, *filters)
    return holding(xml.SelectParam("installed", **attributes), options, *rules)


def _entry(value: str, text: str, first: bool = False) -> xml.XMLParam:
    return xml.Filter("add_value", value=value, name=text, index=0 if first else None)


def _of_method(method: str | None) -> list[xml.XMLParam]:
    return [xml.Filter("static_value", column="method", value=method)] if method else []


def _by_build(thing: str, build_of: str | None, missing: str) -> tuple[list[xml.XMLParam], list[xml.XMLParam]]:
    """Filters and rules by which a list preselects only what is of the data's build.

    The first entry has no build, so it is dropped as soon as the data has one. The last is then all that is left
    where the server has nothing for that build. It has the first's value, which an open form may still hold.
    """
    filters, message = [_entry(UNDECIDED, f"(Choose a {thing})", first=True)], f"Choose a {thing}."
    if build_of:
        filters += [xml.Filter("data_meta", column="dbkey", ref=build_of, key="dbkey"), _entry(UNDECIDED, "(None)")]
        message = f"Choose the {thing} of your data's genome build. {missing}"
    return filters, [rule(f"value != '{UNDECIDED}'", message)]


def _installed_panels(
    method: str | None, build_of: str | None = None, label: str = "", hint: str | None = None
) -> xml.XMLParam:
    filters, rules = _by_build("panel", build_of, _NO_PANEL.format(label=label))
    if build_of:
        hint = "Only panels of your data's genome build are listed. If its build is not set, all are."
    return _from_table("epicast_panels", _of_method(method) + filters, *rules, label="Panel", help=hint)


def _panels_for_workflows(method: str, option: Option, needed: bool) -> xml.XMLParam:
    first = (_EMPTY, "(Choose a panel)") if option.parameter.required or needed else ("none", "(None)")
    filters = [*_of_method(method), _entry(*first, first=True), _entry("history", "The panel from my history, below")]
    return _from_table("epicast_panels", filters, label="Panel", help="A panel from the history replaces it.")


def model(method: str) -> Builder:
    def build(option: Option) -> Field:
        dataset = xml.DataParam("dataset", format="h5", label="Trained model", help=f"From the tool '{method} train'.")
        cases: Cases = {"pretrained": ("The pretrained model", []), "history": ("A model from my history", [dataset])}
        return _one_of(option, cases)

    return build


def dna(build_of: str | None = None) -> Builder:
    """A genome's sequence, from the server's table `all_fasta` or from the history."""

    def build(option: Option) -> Field:
        def history(optional: bool | None = None) -> xml.XMLParam:
            return xml.DataParam("dataset", format=option.formats, optional=optional, label="Genome from my history")

        missing = "If none is listed, choose 'A genome from my history'."
        filters, rules = _by_build("genome", build_of, missing)
        installed = _from_table("all_fasta", filters, *rules, label="Genome")
        entries = [
            _entry(_EMPTY, "(Choose a genome)", first=True),
            _entry("history", "The genome from my history, below"),
        ]
        cases: Cases = {} if option.parameter.required else {"none": ("None", [])}
        cases["server"] = ("A genome installed on this server", [installed])
        cases["history"] = ("A genome from my history (FASTA or 2bit)", [history()])
        cases["either"] = (
            "For workflows: either kind",
            [_from_table("all_fasta", entries, label="Genome"), history(True)],
        )
        return _one_of(option, cases, hint=option.help)

    return build


def panel_or_model(option: Option) -> Field:
    names = {name: name for name in pretrained_models()}
    cases: Cases = {
        "server": ("A panel installed on this server", [_installed_panels(None)]),
        "history": ("A panel or model from my history", [xml.DataParam("dataset", format="h5", label="Dataset")]),
        "pretrained": ("A pretrained model", [select(names, name="model", label="Model")]),
    }
    found = _one_of(option, cases, "Describe")
    by_name = block(f"#if {option.variable}.source == 'pretrained'", f"'{option.variable}.model'")
    return replace(found, arguments=found.arguments + by_name)


def sequence_labels(option: Option) -> Field:
    """Kipoi does not write what its columns predict, so only other tables can do without labels."""
    labels = xml.DataParam("dataset", format=option.formats, label=option.label, help=option.help)
    cases: Cases = {
        **_UNDECIDED_CASE,
        "kipoi": ("Kipoi's predictions for regions, with a file of labels", [labels]),
        "variants": ("The table of variants from kipoi-veff2", []),
        "named": ("A table that names its columns, or has one column for one target", []),
    }
    return _one_of(option, cases, "What are these predictions?")


def target_grades() -> dict[str, str]:
    """The pretrained model's targets, with the grade that each had in held-out cells of the ENCODE panel."""
    rows = containers.describe(pretrained_models()["epitome"])["held_out"]
    return {row["target"]: row["grade"] for row in sorted(rows, key=lambda row: row["target"])}


def targets(graded: bool = False) -> Builder:
    """The public panels' targets as a list, and a line for any others. Grades belong to the pretrained model."""

    def build(option: Option) -> Field:
        shares = ", ".join(f"{word} is {least:.0%} or more" for word, least in GRADES.items() if least)
        hint = _GRADES_HELP.format(shares=shares) if graded else "Transcription factors and histone marks."
        known = xml.Expand("graded_targets" if graded else "targets")
        if option.parameter.required:
            # Galaxy would put the first entry into a list of several that must not be empty.
            attributes = replace(option, overrides={"label": "Target", "help": hint}).attributes()
            listed = holding(select(undecided({OTHER: "One that I name below"}), **attributes), known)
            label = "Further targets, or those that are not in the list"
        else:
            attributes = replace(
                option, overrides={"help": f"Choose none to get all. {hint}"} | option.overrides
            ).attributes()
            listed = holding(xml.SelectParam(multiple=True, optional=True, **attributes), known)
            label = "Targets that are not in the list"
        others = text_input(name="other_targets", label=label, help="Separate with commas.")
        chosen = f"$phrases({option.variable} or '') + $phrases(${option.section}other_targets)"
        argument = block(f"#if $value != '{OTHER}'", f"{option.flag} $quoted($value)")
        return Field([listed, others], block(f"#for $value in {chosen}", *argument))

    return build


def mark(option: Option) -> Field:
    """Common marks as a list, and a line for another."""
    choices = {name: name for name in _MARKS}
    listed = select(undecided(choices | {OTHER: "Another, named below"}), **option.attributes())
    other = text_input(name="other_mark", label="A mark that is not in the list", help="It replaces the choice above.")
    return Field([listed, other], [f"{option.flag} $quoted(str(${option.section}other_mark) or {option.variable})"])


def mark_of_average(option: Option) -> Field:
    """It always names the outputs, but the command takes it only with a panel."""
    found = mark(option)
    return replace(found, arguments=block("#if $picked($panel)", *found.arguments))


def sample_name(option: Option) -> Field:
    """By default, what the outputs are named after."""
    return replace(automatic(option), arguments=[f"{option.flag} $quoted($subject_name)"])


def query_tracks(option: Option) -> Field:
    """A cell's tracks: a collection named by mark, datasets one by one, or both."""
    marks = select(undecided({name: name for name in (*_MARKS, *ACCESSIBILITY_ASSAYS)}), name="assay", label="Mark")
    single = named_datasets(option, marks)
    hint = (
        "A list of bigWig or bedGraph files in any units, each with its mark in its name. Or add single tracks below."
    )
    collection = _collection(option, "tracks", "Measured marks of your cells", hint, optional=True)
    listed = _named_elements(option, "tracks", "$mark_in($element)")
    return Field(
        [collection, *single.inputs],
        block("#if $tracks", *listed.arguments) + single.arguments,
        block("#if $tracks", *listed.datasets) + single.datasets,
    )


def score_tables(option: Option) -> Field:
    hints = {
        "by_track": ("One track each", "A list of tables from 'Ocelot evaluate', named by track."),
        "by_method": ("One method each", "A list of tables with a row per track, named by method."),
    }
    cases: Cases = _UNDECIDED_CASE | {
        case: (text, [_collection(option, "tables", option.label, hint)]) for case, (text, hint) in hints.items()
    }
    # The first = ends a name.
    listed = _named_elements(option, "layout.tables", "$element.element_identifier.replace('=', '-')")
    return replace(listed, inputs=[conditional("layout", "What do your tables hold?", cases)])


def samples(option: Option) -> Field:
    """A sample sheet made from a collection of accessibility peaks."""
    hint = "A list of peaks, BAM files, fragments or signal tracks. Its elements' names become the samples' names."
    collection = _collection(option, "samples", "ATAC-seq or DNase-seq of each sample", hint)
    rows = block("#for $element in $samples", "$listed('samples', $facts($element), $element.element_identifier)")
    return Field([collection], [SHEET], rows)


def grouped_samples(option: Option) -> Field:
    """`samples`, which become a group of replicates as soon as there is a further group."""
    first = samples(option)
    further = _collection(option, "samples", "Its replicates", "The list's name becomes the group's name.")
    hint = "With further groups, the samples above are the first group, under the name of their list."
    repeat = holding(xml.Repeat("groups", "Further group", help=hint), further)
    facts = "dict($facts($element), group=str($group.name) if $groups else '')"
    each_element = block("#for $element in $group", f"$listed('samples', {facts}, $element.element_identifier)")
    rows = block("#for $group in [$samples] + [row['samples'] for row in $groups]", *each_element)
    return Field([*first.inputs, repeat], first.arguments, rows)


def cluster_labels(option: Option) -> Field:
    table = xml.DataParam("dataset", format=option.formats, label=option.label, help="Barcodes and their labels.")
    cases: Cases = {
        **_UNDECIDED_CASE,
        "matrix": ("In the AnnData file", []),
        "history": ("In a table from my history", [table]),
    }
    return _one_of(option, cases, "Where are the cluster labels?")


def experiments(option: Option) -> Field:
    """A panel's sample sheet made from collections."""
    assay = text_input(True, name="assay", label="Name of the assay", help=option.overrides["assays"])
    hint = "A list collection, with each element named by its cell type. The assay and a file extension may follow."
    by_cell = _collection(option, "cells", "Its files", hint)
    repeat = xml.Repeat("assays", "Assay", min=1, default=2, help="Add an assay twice to give replicates.")
    nested = _collection(option, "cells", "Files", "Outer names are cell types, inner names assays.", "list:list")
    hint = "Columns: cell, assay, file (an element's name), and optionally missing_chroms. Rows may be replicates."
    sheet = xml.DataParam("sheet", format=TABLE, label="Sample sheet", help=hint)
    files = _collection(option, "files", "Files", "A list collection with every file that the sheet names.")
    cases: Cases = {
        "by_assay": ("One collection for each assay", [holding(repeat, assay, by_cell)]),
        "nested": ("One nested collection: cell types, then assays", [nested]),
        "sheet": ("A sample sheet and one collection", [sheet, files]),
    }
    row = "$listed('sheet', $facts($file), {}.element_identifier, {})"
    each_cell = block("#for $file in $row.cells", row.format("$file", "$row.assay"))
    each_assay = block("#for $file in $cell", row.format("$cell", "$file.element_identifier"))
    each_file = block("#for $file in $layout.files", "$listed('sheet', $facts($file))")
    rows = [
        *block("#if $layout.source == 'by_assay'", *block("#for $row in $layout.assays", *each_cell)),
        *block("#if $layout.source == 'nested'", *block("#for $cell in $layout.cells", *each_assay)),
        *block("#if $layout.source == 'sheet'", "$listed('given', $facts($layout.sheet))", *each_file),
    ]
    return Field([conditional("layout", option.label, cases)], [SHEET], rows)


def genome(option: Option) -> Field:
    """Chromosome lengths, which epicast has for the common builds."""
    builds = {"inputs": "That of my files, or of the panel that I add to"} | {name: name for name in ASSEMBLIES}
    hint = "Only for a build that is not in the list: two columns, the name and the length."
    lengths = xml.DataParam("lengths", format=option.formats, optional=True, label=option.label, help=hint)
    needs_lengths = "$lengths or $genome != 'inputs' or not ($picked($add_to) or $advanced.liftover)"
    datasets = [
        *block("#if $lengths", "$listed('genome', $facts($lengths))"),
        *block("#if $genome != 'inputs'", "$listed('genome', {'name': 'Genome build', 'build': str($genome)})"),
    ]
    arguments = block(f"#if {needs_lengths}", f"{option.flag} {LENGTHS}")
    return Field([select(builds, name="genome", label="Genome build"), lengths], arguments, datasets)


def _collection(
    option: Option, name: str, label: str, hint: str, kind: str = "list", optional: bool | None = None
) -> xml.XMLParam:
    shape = {"type": "data_collection", "collection_type": kind, "optional": optional}
    return data_input(option.formats, option.is_measured, name=name, label=label, help=hint, **shape)


def _named_elements(option: Option, collection: str, name: str) -> Field:
    """`--flag NAME=FILE` for each `$element`."""
    loop = f"#for $element in ${collection}"
    arguments = block(loop, f"{option.flag} $quoted({name})=$quoted($element)")
    return Field([], arguments, block(loop, f"$listed('{option.name}', $facts($element))"))
