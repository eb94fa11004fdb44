"""The registered learners."""

from typing import TYPE_CHECKING

from spacy.util import registry

from ..settings import require_range

if TYPE_CHECKING:
    from .training_set import Learner


@registry.misc("nerfr.crf.v1")
def crf(
    epochs: int = 10, rate: float = 0.1, dropout: float = 0.2, margin: float = 1.0, seed: int = 0
) -> "Learner":
    """A linear-chain CRF, trained by AdaGrad."""
    from .crf import CRF

    require_range("epochs", epochs, 1, whole=True)
    require_range("rate", rate, 1e-6, 2)
    require_range("dropout", dropout, 0, 0.9)
    require_range("margin", margin, 0, 10)
    require_range("seed", seed, 0, whole=True)
    return CRF(epochs, rate, dropout, margin, seed)
