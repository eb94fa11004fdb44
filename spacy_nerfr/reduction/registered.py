"""The registered reductions. A template takes one as its `reduction`.

With `strict`, it is an error to ask for more clusters than there are values, or to select nothing.
Without it, a reduction makes do with the data. `raw_text` names UTF-8 files that are read beside
the training text, by the pipeline's tokenizer, or split at white space if `pretokenized`.
"""

import math
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from spacy.util import registry

from ..errors import NerfrError
from ..features.templates import Reduction
from ..settings import require_choice, require_range

if TYPE_CHECKING:
    from .kmeans import KMeans
    from .raw_text import RawText

# Brown clustering holds several tables of this number squared.
MAX_CLUSTERS = 5000


@registry.misc("nerfr.select.v1")
def select(
    metric: str | Callable[..., Any],
    position_specific: bool = True,
    top: int | None = None,
    threshold: float | None = None,
    min_count: int = 2,
    strict: bool = True,
) -> Reduction:
    """Keep the `top` values that occur `min_count` times and score above `threshold`.

    There is one list for each offset, or without `position_specific` one for all of them.
    """
    from .selection import Select

    if not (isinstance(metric, str) or callable(metric)):
        raise NerfrError(f'The metric must be a name, as in metric = "chi2", not {metric!r}.')
    if top is not None:
        _require_counts(top=top)
    if threshold is not None:
        require_range("threshold", threshold, -math.inf)
    _require_counts(min_count=min_count)
    _require_flags(position_specific=position_specific, strict=strict)
    return Select(metric, position_specific, top, threshold, min_count, strict)


@registry.misc("nerfr.relief.v1")
def relief(samples: int = 1000, neighbours: int = 10, seed: int = 0) -> Callable[..., Any]:
    """The metric `relief`: compare `samples` tokens with their `neighbours` in each class."""
    from .relief import Relief

    _require_counts(samples=samples, neighbours=neighbours)
    return Relief(samples, neighbours, _seed(seed))


@registry.misc("nerfr.class_profile.v1")
def class_profile(
    clusters: int = 50,
    distance: str = "euclidean",
    seed: int = 0,
    cross_fit: bool = True,
    smoothing: float = 0.0,
    strict: bool = True,
) -> Reduction:
    """For each offset, k-means on the shares of the classes that see a value there.

    `smoothing` adds that many occurrences to every value, spread as the classes are overall.
    """
    from .class_profile import ClassProfile

    require_range("smoothing", smoothing, 0, 1e6)
    _require_flags(cross_fit=cross_fit)
    return ClassProfile(_kmeans(clusters, distance, seed, strict), cross_fit, smoothing)


@registry.misc("nerfr.brown.v1")
def brown(
    clusters: int = 200,
    prefixes: list[int] | None = None,
    min_count: int = 2,
    raw_text: str | list[str] | None = None,
    pretokenized: bool = False,
    strict: bool = True,
) -> Reduction:
    """Brown clusters. The feature is the whole bit path, or one for each length in `prefixes`."""
    from .brown import Brown

    require_range("clusters", clusters, 2, MAX_CLUSTERS, whole=True)
    _require_counts(min_count=min_count)
    _require_flags(strict=strict)
    return Brown(clusters, _prefixes(prefixes), min_count, _raw(raw_text, pretokenized), strict)


def _kmeans(clusters: int, distance: str, seed: int, strict: bool) -> "KMeans":
    from .kmeans import KMeans

    require_range("clusters", clusters, 1, MAX_CLUSTERS, whole=True)
    require_choice("distance", distance, ["euclidean", "cosine"])
    _require_flags(strict=strict)
    return KMeans(clusters, distance, _seed(seed), strict)


def _raw(raw_text: str | list[str] | None, pretokenized: bool) -> "RawText":
    from .raw_text import RawText

    _require_flags(pretokenized=pretokenized)
    paths = raw_text if isinstance(raw_text, list | tuple) else [raw_text]
    return RawText(tuple(_path("raw_text", p) for p in paths if p is not None), pretokenized)


def _path(name: str, path: object) -> str:
    if not isinstance(path, str | os.PathLike):
        raise NerfrError(f"{name} must name a file, not {path!r}.")
    return str(path)


def _prefixes(prefixes: list[int] | None) -> tuple[int, ...]:
    if not isinstance(prefixes, list | tuple | None):
        raise NerfrError(f"prefixes must be a list of lengths, as in [4, 8], not {prefixes!r}.")
    for length in prefixes or ():
        require_range("Each of prefixes", length, 1, whole=True)
    return tuple(prefixes or ())


def _seed(seed: int) -> int:
    require_range("seed", seed, 0, 2**32 - 1, whole=True)
    return seed


def _require_counts(**counts: int) -> None:
    for name, count in counts.items():
        require_range(name, count, 1, whole=True)


def _require_flags(**flags: bool) -> None:
    for name, flag in flags.items():
        if not isinstance(flag, bool):
            raise NerfrError(f"{name} must be true or false, not {flag!r}.")
