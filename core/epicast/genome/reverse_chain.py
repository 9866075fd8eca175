"""A chain's alignments, read from its target to its source."""

import numpy as np

from epicast.genome.liftover import Chain


def reverse_chain(chain: Chain) -> Chain:
    alignments, blocks = chain.alignments, chain.blocks
    source_size = np.array(list(chain.source.sizes.values()))[alignments["source"]]
    of_block = blocks["alignment"].to_numpy()
    is_reversed = alignments["reverse"].to_numpy()[of_block]

    def on_new_strand(start: str, size: np.ndarray) -> np.ndarray:
        """In a reversed alignment, the other side is now the one that counts from the far end."""
        return np.where(is_reversed, size[of_block] - blocks[start] - blocks["length"], blocks[start])

    turned = blocks.assign(
        start=on_new_strand("target_start", alignments["target_size"].to_numpy()),
        target_start=on_new_strand("start", source_size),
    )
    swapped = alignments.assign(source=alignments["target"], target=alignments["source"], target_size=source_size)
    return Chain(chain.target, chain.source, swapped, turned.sort_values(["alignment", "start"], ignore_index=True))
