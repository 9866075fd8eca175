"""LightGBM's trees as plain arrays, run along a track without building a table of features."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import h5py
import numpy as np

from epicast.errors import EpicastError

MOST_LEAVES = 50
_SPLITS = MOST_LEAVES - 1


@dataclass(frozen=True)
class Forest:
    """Trees of up to 49 splits, (trees, 49) each, whose predictions add up.

    Split s sends a bin to node `left` if `channel`, `offset` bins away, is at most `threshold`, else to `right`.
    Nodes below 49 are later splits, and node n from 49 on ends in `values[tree, n - 49]`.
    """

    channel: np.ndarray
    offset: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    values: np.ndarray

    @classmethod
    def from_boosters(cls, boosters: Sequence[Any], columns: tuple[np.ndarray, np.ndarray]) -> "Forest":
        """The mean of LightGBM boosters whose features lie at these (channels, offsets)."""
        trees = [tree["tree_structure"] for booster in boosters for tree in booster.dump_model()["tree_info"]]
        feature, threshold = np.zeros((len(trees), _SPLITS), int), np.zeros((len(trees), _SPLITS))
        children = np.full((2, len(trees), _SPLITS), _SPLITS, np.uint8)
        values = np.zeros((len(trees), MOST_LEAVES), np.float32)

        def add(tree: int, node: dict[str, Any]) -> int:
            if "split_index" not in node:
                values[tree, node.get("leaf_index", 0)] = node["leaf_value"] / len(boosters)
                return _SPLITS + int(node.get("leaf_index", 0))
            split = int(node["split_index"])
            feature[tree, split], threshold[tree, split] = node["split_feature"], node["threshold"]
            children[:, tree, split] = add(tree, node["left_child"]), add(tree, node["right_child"])
            return split

        for tree, root in enumerate(trees):
            add(tree, root)
        # Rounding down keeps each comparison with a 32-bit value as LightGBM makes it.
        rounded = threshold.astype(np.float32)
        rounded = np.where(rounded > threshold, np.nextafter(rounded, np.float32(-np.inf)), rounded)
        return cls(columns[0][feature], columns[1][feature], rounded, children[0], children[1], values)

    def predict(self, channels: np.ndarray, context: int) -> np.ndarray:
        """(bins,) from (channels, bins + 2 context)."""
        from epicast.ocelot.paper.forest_kernel import sweep

        if self.channel.max() >= len(channels) or np.abs(self.offset).max() > context:
            raise EpicastError("The model is damaged: its trees do not fit its inputs. Copy or train it again.")
        starts = self.channel * channels.shape[1] + self.offset + context
        bins = channels.shape[1] - 2 * context
        return sweep(channels.ravel(), bins, starts, self.threshold, self.left, self.right, self.values)

    def save(self, group: h5py.Group) -> None:
        for field in fields(self):
            group.create_dataset(field.name, data=getattr(self, field.name), compression="gzip")

    @classmethod
    def load(cls, group: h5py.Group) -> "Forest":
        """Check all that the compiled kernel takes on trust."""
        types = np.int64, np.int64, np.float32, np.uint8, np.uint8, np.float32
        *splits, values = (group[field.name][()].astype(kind) for field, kind in zip(fields(cls), types, strict=True))
        forest = cls(*splits, values=values)  # type: ignore[misc]
        children = np.array([forest.left, forest.right])
        shaped = {array.shape for array in splits} == {(len(values), _SPLITS)} and values.shape[1:] == (MOST_LEAVES,)
        ends_in_leaves = (children > np.arange(_SPLITS)).all() and children.max() < _SPLITS + MOST_LEAVES
        if not (shaped and ends_in_leaves and forest.channel.min() >= 0 and forest.offset.min() > -(1 << 20)):
            raise ValueError("malformed trees")
        return forest
