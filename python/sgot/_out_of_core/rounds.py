"""Runs blocks again and again, until none is lost on the way."""

from collections.abc import Callable

from sgot._out_of_core.layout import Block

# A job gets this many more tries after a round in which no block was finished.
_FRUITLESS_ROUNDS = 2


def run_in_rounds(
    blocks: list[Block],
    run_round: Callable[[list[Block]], None],
    is_finished: Callable[[Block], bool],
    failure: str,
) -> None:
    """`failure` ends the sentence "none of the remaining blocks of ..."."""
    fruitless = 0
    while blocks:
        run_round(blocks)
        missing = [block for block in blocks if not is_finished(block)]
        fruitless = fruitless + 1 if missing == blocks else 0
        if fruitless > _FRUITLESS_ROUNDS:
            raise RuntimeError(f"none of the {len(blocks)} remaining blocks of {failure}")
        blocks = missing
