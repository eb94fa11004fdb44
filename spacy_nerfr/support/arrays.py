"""Names for array types. Shapes are given where the arrays are used."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]
Hashes = NDArray[np.uint64]


def ranges(firsts: Ints, counts: Ints) -> Ints:
    """The ranges of these starts and lengths, end to end, in the type of `firsts`."""
    numbers = np.repeat(firsts + counts - counts.cumsum(dtype=firsts.dtype), counts)
    numbers += np.arange(len(numbers), dtype=numbers.dtype)
    return numbers
