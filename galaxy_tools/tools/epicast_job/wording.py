"""The library speaks to a terminal. Here its flags become the form's fields, and its files the history's datasets."""

import html
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from .forms import forms
from .inputs import LINK_FOLDER, PENCIL, Input

_FLAG = r"--[a-z][a-z-]*[a-z]"
# With the placeholder that may follow it, as in `--liftover CHAIN`.
_FLAG_IN_TEXT = re.compile(rf"(?<![\w-])'?({_FLAG})(?: (?:CHAIN|FILE|[A-Z]+=FILE)\b)?'?")
_COMMAND = re.compile(r"'(?:epicast )?([a-z]+(?: [a-z]+)?)( --[^']*)?'")
_USAGE = re.compile(r"^(Usage: |Try 'epicast ).*\n+", re.MULTILINE)
_PHRASES = {
    rf"Missing option ('{_FLAG}')\.": r"Fill in \1.",
    rf"(?:use )?--no-({_FLAG[2:]})": r"switch off --\1",
    r" \(see 'epicast install [^']*'\)": "",
    r"Run the same command again to go on from here\.": "Click 'Run Job Again'.",
    r"^Wrote (?:out|panel\.h5|model\.h5)\b[^:\n]*: ": "Done: ",
    r" They are kept as [^ ]+\.narrowPeak\.": "",
    r"\bsheet\.tsv, line \d+: ": "",
}
_ABOUT_ASSEMBLY = re.compile(r"another assembly|probably (from|on) (hg|mm)\d")
_ASSEMBLY_ADVICE = (
    f"Galaxy calls an assembly a genome build. To set it, {PENCIL}. The form then lists the panels of that build."
)
_TEXT_OF_PAGE = re.compile(r"<(script|style)>.*?</\1>|<[^>]*>|(?P<text>[^<]+)", re.DOTALL)


def for_form(text: str, command: str, inputs: Sequence[Input] = ()) -> str:
    """`text` for someone who ran the tool of `command`. The names of their datasets stay as they are."""
    text = LINK_FOLDER.sub("", text)
    for one in inputs:
        # The library may follow a link, and then speak of the server's file.
        if one.path:
            file = Path(one.path).resolve()
            is_nameless = file.name.startswith("dataset_")
            for spelling in (str(file), *((file.name, file.stem) if is_nameless else ())):
                text = text.replace(spelling, one.name)
    kept = sorted((one.name for one in inputs if re.search(_FLAG, one.name)), key=len, reverse=True)
    parts = re.split(f"({'|'.join(map(re.escape, kept))})", text) if kept else [text]
    return "".join(part if part in kept else _reworded(part, command) for part in parts)


def _reworded(text: str, command: str) -> str:
    tools = forms()
    fields = {flag: label for tool in (*tools.values(), tools[command]) for flag, label in tool["fields"].items()}
    family = command.split()[0]

    def tool_name(match: re.Match[str]) -> str:
        tool = tools.get(match[1]) or tools.get(f"{family} {match[1]}")
        return f"the tool '{tool['name']}'" + (f" with{match[2]}" if match[2] else "") if tool else match[0]

    for phrase, replacement in _PHRASES.items():
        text = re.sub(phrase, replacement, text, flags=re.MULTILINE)
    text = _COMMAND.sub(tool_name, text)
    return _FLAG_IN_TEXT.sub(lambda match: fields.get(match[1], match[0]), text)


def failure_first(messages: str) -> str:
    """The history shows only the first lines of what a job said, and the cause comes last."""
    notes, found, cause = f"\n{_USAGE.sub('', messages)}".rpartition("\nError: ")
    if not found:
        return messages
    advice = f" {_ASSEMBLY_ADVICE}" if _ABOUT_ASSEMBLY.search(cause) else ""
    return f"{cause.strip()}{advice}\n{notes}".rstrip() + "\n"


def with_outputs(text: str, outputs: Mapping[str, str]) -> str:
    """`outputs` says what to call each file that the text may name."""
    if not outputs:
        return text
    files = "|".join(map(re.escape, sorted(outputs, key=len, reverse=True)))
    return re.sub(rf"(?<![\w./-])({files})(?![\w/]|\.\w)", lambda match: outputs[match[1]], text)


def reword_page(page: Path, reword: Callable[[str], str]) -> None:
    """Change the text of an HTML file, and none of its tags, styles or scripts."""

    def part(match: re.Match[str]) -> str:
        return html.escape(reword(html.unescape(match["text"]))) if match["text"] else match[0]

    page.write_text(_TEXT_OF_PAGE.sub(part, page.read_text(encoding="utf-8")), encoding="utf-8")
