"""A progress bar that shows itself only on long work."""

from typing import Any

_QUIET_SECONDS = 2.0


class Progress:
    """Call it with the amount done so far.

    `show` is None for a bar after two seconds on a terminal or in a notebook, True for one at once
    and anywhere, or False for none.
    """

    def __init__(self, show: bool | None, total: int, unit: str) -> None:
        if show is not None and not isinstance(show, bool):
            raise TypeError(f"progress must be True, False or None, not {type(show).__name__}")
        self._show, self._total, self._unit = show, total, unit
        self._bar: Any = None

    def __enter__(self) -> "Progress":
        if self._show:
            self(0)
        return self

    def __call__(self, done: int) -> None:
        if self._show is False:
            return
        if self._bar is None:
            from tqdm.auto import tqdm

            self._bar = tqdm(
                total=self._total,
                initial=done,
                unit=f" {self._unit}",
                unit_scale=self._total > 9999,
                disable=False if self._show else None,
                delay=0 if self._show else _QUIET_SECONDS,
            )
        self._bar.update(done - self._bar.n)

    def __exit__(self, failure: object, *_: object) -> None:
        if self._bar is not None:
            if failure is None:
                self(self._total)
            self._bar.close()
