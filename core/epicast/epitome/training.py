"""Training a model of either method on a panel."""

from collections.abc import Sequence

from epicast.epitome.calibration import fit_calibrations
from epicast.epitome.model import KIND, Model
from epicast.epitome.panel.peaks import BIN_SIZE
from epicast.epitome.panel.public import open_panel
from epicast.epitome.panel.split import split_chromosomes
from epicast.epitome.panel.view import Panel
from epicast.epitome.paper.casv import RADII
from epicast.epitome.segments import Method
from epicast.errors import EpicastError
from epicast.io import containers
from epicast.io.text import StrPath
from epicast.names import ACCESSIBILITY_ASSAYS, canonical_assay, find_name, listed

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
    targets = _trainable(panel, whole.find_targets(targets), similarity)
    split = split_chromosomes(panel, panel.genome.select(test_chroms) if test_chroms else ())

    trained: Method
    if method == "paper":
        from epicast.epitome.paper.training import train_paper

        trained = train_paper(panel, targets, similarity, radii, split, seed)
    else:
        from epicast.epitome.default.training import train_default

        trained = train_default(panel, targets, similarity, radii, split, seed)
    view = trained.view(panel, targets)
    card = panel.genome.describe() | {
        "bin_size": BIN_SIZE,
        "training_cells": {target: panel.references(target, similarity) for target in targets},
        "excluded_cells": sorted(set(whole.cells) - set(panel.cells)),
        "chromosomes": split._asdict(),
        "seed": seed,
        "panel_checksum": panel.checksum,
    }
    calibrations = fit_calibrations(trained, view, targets, split.validation)
    if uncalibrated := [target for target in targets if target not in calibrations]:
        raise EpicastError(
            f"Too few references: {listed(uncalibrated)} must have peaks on {split.validation}, which validates "
            "the model, in at least two cells."
        )
    validation = {target: calibration.operating_point(target) for target, calibration in calibrations.items()}
    model = Model(trained, calibrations, card | {"validation": validation})
    if output:
        model.save(output)
    return model


def _trainable(panel: Panel, targets: list[str], similarity: list[str]) -> list[str]:
    if both := set(targets) & set(similarity):
        raise EpicastError(f"{listed(both)} cannot be both a target and a similarity assay.")
    references = {target: panel.references(target, similarity) for target in targets or panel.targets}
    enough = [target for target, cells in references.items() if len(cells) >= FEWEST_REFERENCES]
    needs = " and ".join(["accessibility peaks", *similarity])
    if short := [target for target in targets if target not in enough]:
        raise EpicastError(
            f"Too few references for {short[0]}: training needs {FEWEST_REFERENCES} cells that have it and {needs}, "
            f"and found {listed(references[short[0]])}."
        )
    if not (enough := [target for target in enough if target not in similarity]):
        raise EpicastError(f"Too few references: no target is in {FEWEST_REFERENCES} cells that also have {needs}.")
    return enough
