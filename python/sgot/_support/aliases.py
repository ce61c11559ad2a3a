"""Names for types that appear throughout."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
