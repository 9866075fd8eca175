"""Writing Kipoi entries: a user's own model, and the source of the pretrained ones."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

import h5py
import jinja2
import kipoi
import numpy as np
import pandas as pd
from kipoi.sources import LocalSource
from kipoi_utils.utils import cd

from epicast import epitome, ocelot
from epicast.errors import EpicastError
from epicast.io import containers
from epicast.io.outputs import atomic_folder
from epicast.io.text import StrPath
from epicast.kipoi.descriptions import epitome_row, module_name, module_text, ocelot_row, template
from epicast.kipoi.examples import write_epitome_example, write_ocelot_example

ALL_TARGETS = "all"
_WEIGHTS = "model.h5"


def export(model: StrPath, output: StrPath, authors: Sequence[str] = (), licence: str = "MIT") -> Path:
    """Write a model file of either method as a Kipoi entry, which predicts all of the model's targets.

    The folder `output` gets the weights, `model.yaml`, `labels.txt`, a simulated example and the predictions
    that `kipoi test` expects for it.
    """
    card = containers.describe(model)
    kind = card["kind"]
    method = kind.removesuffix(" model")
    if method not in ("Epitome", "Ocelot"):
        raise EpicastError(f"{model} is an {kind}, but a model from 'train' is needed here.")
    if card["method"] not in ("default", "paper"):
        raise EpicastError(f"{model} is the model for any mark. Export a model of one mark, from 'ocelot train'.")
    _check_replaceable(Path(output), method)
    with atomic_folder(output, [model]) as folder:
        if method == "Epitome":
            peak_model = epitome.load_model(model)
            targets, row = peak_model.targets, epitome_row(peak_model, peak_model.targets)
            write_epitome_example(peak_model, folder)
        else:
            signal_model = ocelot.load_model(model)
            targets, row = [signal_model.mark], ocelot_row(signal_model)
            write_ocelot_example([signal_model], folder)
        names = [{"name": name} for name in authors or ["Not given"]]
        row |= {
            "model": "predictions",
            "targets": targets,
            "model_file": _WEIGHTS,
            "authors": names,
            "license": licence,
        }
        shutil.copyfile(model, folder / _WEIGHTS)
        (folder / "model.yaml").write_text(jinja2.Template(template(method)).render(row) + "\n")
        (folder / f"{module_name(method)}.py").write_text(module_text(method))
        (folder / "labels.txt").write_text(_lines(targets), encoding="utf-8")
        _write_expected(folder.parent, folder.name)
        shutil.rmtree(folder / "__pycache__", ignore_errors=True)
    return Path(output)


def source_texts() -> dict[str, str]:
    """The text files of the pretrained models' source, by path, as their cards give them."""
    peak_model = epitome.load_model()
    entries = {target: [target] for target in peak_model.targets} | {ALL_TARGETS: peak_model.targets}
    rows = {
        "Epitome": [
            {"model": name, "targets": " ".join(targets)} | epitome_row(peak_model, targets, "ENCODE ChIP-seq peaks")
            for name, targets in entries.items()
        ],
        "Ocelot": [
            {"model": model.mark, "targets": model.mark} | ocelot_row(model, "Roadmap Epigenomics -log10 p tracks")
            for model in _signal_models()
        ],
    }
    texts = {"Epitome/labels.txt": _lines(peak_model.targets)}
    for method, table in rows.items():
        texts[f"{method}/models.tsv"] = pd.DataFrame(table).to_csv(sep="\t", index=False, lineterminator="\n")
        texts[f"{method}/model-template.yaml"] = template(method)
        texts[f"{method}/{module_name(method)}.py"] = module_text(method)
    return texts


def write_source(output: StrPath) -> list[str]:
    """Write the source of all pretrained models, whose weights stay in the package. Returns the entries' names."""
    with atomic_folder(output) as folder:
        write_epitome_example(epitome.load_model(), folder / "Epitome")
        write_ocelot_example(_signal_models(), folder / "Ocelot")
        for path, text in source_texts().items():
            (folder / path).write_text(text)
        names = sorted(LocalSource(folder).list_models()["model"])
        for name in names:
            _write_expected(folder, name)
    return names


def _signal_models() -> list[ocelot.Model]:
    return [ocelot.load_model(ocelot.pretrained_path(mark)) for mark in ocelot.pretrained_marks()]


def _lines(labels: Sequence[str]) -> str:
    return "".join(f"{label}\n" for label in labels)


def _check_replaceable(output: Path, method: str) -> None:
    taken = [name for name in (_WEIGHTS, "model.yaml", "labels.txt", "example") if os.path.lexists(output / name)]
    if taken and not (output / f"{module_name(method)}.py").exists():
        raise EpicastError(f"{output} has a {taken[0]} that is not from an export of {method}. Choose another folder.")


def _write_expected(source: Path, name: str) -> None:
    """Run an entry's example through Kipoi, and store its inputs and predictions where `kipoi test` looks."""
    model = kipoi.get_model(name, LocalSource(source))
    with cd(model.source_dir):
        (batch,) = model.default_dataloader.init_example()
    Path(model.test.expect).parent.mkdir(exist_ok=True)
    with h5py.File(model.test.expect, "w") as file:
        file["preds"] = model.predict_on_batch(batch["inputs"])
        tables = batch["inputs"].pop("features")
        stored = file.create_dataset("inputs/features", len(tables), h5py.vlen_dtype(np.float32))
        for number, table in enumerate(tables):
            stored[number] = table
        for key, values in batch["inputs"].items():
            file[f"inputs/{key}"] = values
