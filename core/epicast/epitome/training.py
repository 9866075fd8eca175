"""Training a model of either method on a panel."""

from collections.abc import Sequence

from epicast.epitome.model import KIND, Model
from epicast.epitome.panel.peaks import BIN_SIZE
from epicast.epitome.panel.public import open_panel
from epicast.epitome.panel.split import split_chromosomes
from epicast.epitome.panel.view import Panel
from epicast.epitome.paper.casv import RADII
from epicast.epitome.segments import Method
from epicast.epitome.trust.calibration import fit_calibrations
from epicast.errors import EpicastError
from epicast.io import containers
from epicast.io.text import StrPath
from epicast.names import ACCESSIBILITY_ASSAYS, canonical_assay, find_name, is_histone, listed

FEWEST_REFERENCES = 2


def train(
    panel: Panel | StrPath,
    targets: Sequence[str] = (),
    *,
    exclude_cells: Sequence[str] = (),
    method: str = "default",
    similarity: Sequence[str] = (),
    test_chroms: Sequence[str] = (),
    radii: Sequence[int] = RADII,
    seed: int = 0,
    output: StrPath | None = None,
) -> Model:
    """Train one model for `targets` (default: all that have enough references).

    Parameters
    ----------
    exclude_cells
        Cells to hide, from training and from the references of every prediction with this model.
    method
        'default', or 'paper' for the published network.
    similarity
        Assays besides accessibility by which to compare cells. A query must then bring them too.
    test_chroms
        Chromosomes to keep out of training and validation, besides chr8 and chr9.
    radii
        The CASV's nested windows, in bins either side.
    output
        A file to save the model to.
    """
    if output:
        containers.check_replaceable(output, KIND)
    whole = open_panel(panel)
    panel = whole.without(exclude_cells)
    method = find_name(method, ("default", "paper"), "method", "epicast")
    similarity = whole.find_targets(assay for assay in similarity if canonical_assay(assay) not in ACCESSIBILITY_ASSAYS)
    targets = _trainable(panel, whole.find_targets(targets), similarity, method)
    split = split_chromosomes(panel, panel.genome.select(test_chroms) if test_chroms else ())

    trained: Method
    chromosomes = split._asdict()
    if method == "paper":
        from epicast.epitome.paper.training import train_paper

        trained = train_paper(panel, targets, similarity, radii, split, seed)
    else:
        from epicast.epitome.default.training import train_default

        # It never stops early, so it trains on that chromosome too.
        if (spare := chromosomes.pop("stopping")) not in (*split.training, split.validation):
            chromosomes["training"] = [*split.training, spare]
        trained = train_default(panel, targets, similarity, radii, chromosomes["training"], seed)
    view = trained.view(panel, targets)
    card = panel.genome.describe() | {
        "bin_size": BIN_SIZE,
        "training_cells": {target: panel.references(target, similarity) for target in targets},
        "excluded_cells": sorted(set(whole.cells) - set(panel.cells)),
        "chromosomes": chromosomes,
        "seed": seed,
        "panel_checksum": panel.checksum,
    }
    calibrations = fit_calibrations(trained, view, targets, split.validation)
    measured = {target: calibration for target, calibration in calibrations.items() if calibration.measured}
    if unchecked := [target for target in targets if target not in (measured if method == "paper" else calibrations)]:
        raise EpicastError(
            f"Too few references: {listed(unchecked)} must have peaks on {split.validation}, which validates "
            "the model, in at least two cells."
        )
    validation = {target: calibration.best_point._asdict() for target, calibration in measured.items()}
    model = Model(trained, {panel.fingerprint: calibrations}, card | {"validation": validation})
    if output:
        model.save(output)
    return model


def _trainable(panel: Panel, targets: list[str], similarity: list[str], method: str) -> list[str]:
    """The default method takes a target with one reference, if it can learn how to read references from another."""
    if both := set(targets) & set(similarity):
        raise EpicastError(f"{listed(both)} cannot be both a target and a similarity assay.")
    references = {target: panel.references(target, similarity) for target in panel.targets if target not in similarity}
    teaching_kinds = {is_histone(target) for target, cells in references.items() if len(cells) >= FEWEST_REFERENCES}

    def has_enough(target: str) -> bool:
        one_will_do = method == "default" and is_histone(target) in teaching_kinds
        return len(references.get(target, ())) >= (1 if one_will_do else FEWEST_REFERENCES)

    needs = " and ".join(["accessibility peaks", *similarity])
    if short := [target for target in targets if not has_enough(target)]:
        raise EpicastError(
            f"Too few references for {short[0]}: training needs {FEWEST_REFERENCES} cells that have it and {needs}, "
            f"and found {listed(references.get(short[0], ()))}."
        )
    if not (enough := list(filter(has_enough, targets or references))):
        raise EpicastError(f"Too few references: no target is in {FEWEST_REFERENCES} cells that also have {needs}.")
    return enough
