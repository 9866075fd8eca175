"""Template expressions for the names of outputs, which say whose results they are and of which target.

Where a tool runs once for each element of a collection, Galaxy also names the collections that gather the results.
It does that with the first job's bare values, which lack the attributes of a job's own. `on_string` stands in there.
"""

_MOST_TARGETS_NAMED = 4


def dataset(name: str) -> str:
    """Its name in its collection, or else its own, in which Galaxy would spell out quotes and brackets."""
    own = f"${name}.unsanitized.name if ${name}.element_identifier == ${name}.name else ${name}.element_identifier"
    return f"(({own}) if hasattr(${name}, 'unsanitized') else $on_string)"


def collection(name: str) -> str:
    return f"$getVar('{name}.name', $getVar('on_string', ''))"


def stored(name: str) -> str:
    """What a list of sources has chosen: a dataset, an entry of the server, or a pretrained model."""
    return first_of(
        f"${name}.get('dataset') and {dataset(f'{name}.dataset')}", f"${name}.get('installed')", f"${name}.get('model')"
    )


def first_of(*expressions: str) -> str:
    return f"({' or '.join(expressions)})"


def text(name: str) -> str:
    return f"($getVar('{name}.value', '') or '')"


PANEL = stored("panel")
_CHOSEN = "(str($target).split(',') if $getVar('target.value', None) else [])"
_TARGETS = f"[name for name in {_CHOSEN} + [{text('other_targets')}] if name not in ('', 'other')]"
TARGETS = f"', '.join({_TARGETS}[:{_MOST_TARGETS_NAMED}]) + ' and more' * bool({_TARGETS}[{_MOST_TARGETS_NAMED}:])"
MARK = first_of(text("other_mark"), text("mark"))
QUERY = first_of(
    text("advanced.name"),
    f"($tracks and {collection('tracks')})",
    f"($track and {dataset('track[0].dataset')})",
    text("advanced.cell"),
    "'your cells'",
)
GROUPS = f"' and '.join([{collection('samples')}] + [getattr(row['samples'], 'name', '') for row in $groups][:2])"
REFERENCES = first_of(
    *(f"$getVar('layout.{name}.name', '')" for name in ("cells", "files")),
    "' and '.join([row['cells'].name for row in $layout.get('assays', [])][:2])",
    "'your cells'",
)


def in_cell(topic: str) -> str:
    return f"{topic} + ' in ' + {text('cell')}"


def label(subject: str, topic: str, output: str) -> str:
    """Such as 'Epitome predict on liver.bed (CTCF, MAX): peaks'."""
    about = f"#set $about = {topic}#${{' (%s)' % $about if $about else ''}}" if topic else ""
    return f"#set $whose = {subject}#${{tool.name}} on ${{whose}}{about}: {output}"
