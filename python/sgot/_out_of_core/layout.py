"""How a distance matrix is cut into blocks."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

Block = tuple[int, int]


@dataclass(frozen=True)
class Grid:
    """Blocks of `side` rows and columns."""

    shape: tuple[int, int]
    side: int
    symmetric: bool

    def span(self, index: int) -> slice:
        return slice(index * self.side, (index + 1) * self.side)

    def blocks(self) -> list[Block]:
        """Those to compute: for a symmetric matrix, only the upper triangle."""
        rows, columns = (math.ceil(size / self.side) for size in self.shape)
        return [(i, j) for i in range(rows) for j in range(i if self.symmetric else 0, columns)]

    def chunks(self, block: Block) -> list[Block]:
        """The places that a block fills: its own, then any mirror image."""
        i, j = block
        return [(i, j), (j, i)] if self.symmetric and i != j else [(i, j)]

    def is_diagonal(self, block: Block) -> bool:
        return self.symmetric and block[0] == block[1]


@dataclass(frozen=True)
class Layout(Grid):
    """The blocks of a stored matrix. `stack` is the leading axis of a sequence of etas."""

    stack: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def chunk_shape(self) -> tuple[int, ...]:
        return *self.stack, *(max(1, min(self.side, size)) for size in self.shape)

    @property
    def chunk_bytes(self) -> int:
        return math.prod(self.chunk_shape) * self.dtype.itemsize
