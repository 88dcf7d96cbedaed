"""Small, accurate knowledge-graph embeddings in TensorFlow and Keras 3.

Importing the package loads nothing heavy: each name below is imported at its first use.
"""

from typing import TYPE_CHECKING

from tfkge._support import keras_registry
from tfkge._support.lazy import lazy_names

if TYPE_CHECKING:
    from tfkge._support.errors import InputError as InputError
    from tfkge._support.settings import Negatives as Negatives
    from tfkge.methods.mulde.model import MulDE as MulDE
    from tfkge.models import LinkPredictor as LinkPredictor
    from tfkge.models import ensemble as ensemble
    from tfkge.models.reasoner import Reasoner as Reasoner
    from tfkge.models.storage import load_model as load_model

__version__ = "0.2.0"

_MODULES = (
    "auditing",
    "callbacks",
    "datasets",
    "discovery",
    "distribution",
    "evaluation",
    "exporting",
    "layers",
    "losses",
    "methods",
    "metrics",
    "models",
    "optimizers",
    "plotting",
    "prediction",
    "ranking",
    "reasoning",
    "recipes",
    "reporting",
    "rules",
    "theory",
    "training",
    "tuning",
)
_HOMES = {
    "InputError": "_support.errors",
    "LinkPredictor": "models",
    "MulDE": "methods.mulde.model",
    "Negatives": "_support.settings",
    "Reasoner": "models.reasoner",
    "ensemble": "models",
    "load_model": "models.storage",
}
__getattr__ = lazy_names(__name__, {name: name for name in _MODULES} | _HOMES)


def __dir__() -> list[str]:
    return sorted([*_MODULES, *_HOMES, "__version__"])


keras_registry.announce_classes()
