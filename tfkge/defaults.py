"""Each scorer's default way of training. This module loads neither Keras nor TensorFlow."""

import dataclasses
from typing import Any

from tfkge.errors import InputError
from tfkge.settings import Negatives


@dataclasses.dataclass(frozen=True)
class Training:
    loss: str = "Sigmoid"
    loss_options: dict[str, Any] = dataclasses.field(default_factory=dict)
    negatives: Negatives = dataclasses.field(default_factory=Negatives)
    learning_rate: float = 6e-3
    batch_size: int = 1000
    #: About how many steps a graph of WN18RR's size needs.
    steps: int = 7000


_DISTANCE = Training()

SCORERS = {
    **dict.fromkeys(("TransH", "DistH", "RefH", "RotH", "AttH"), _DISTANCE),
    **dict.fromkeys(("TransE", "DistE", "RefE", "RotE", "AttE"), _DISTANCE),
}


def scorer_name(name: str) -> str:
    """The scorer's name in its own spelling. A name with ">" is of a class that a user registered."""
    spellings = {known.lower(): known for known in SCORERS}
    if ">" not in name and name.lower() not in spellings:
        raise InputError(f"There is no scorer {name!r}. The scorers are {', '.join(SCORERS)}.")
    return spellings.get(name.lower(), name)


def for_class(scorer_class: type) -> Training:
    """The defaults of the nearest built-in ancestor, or else those of the distance scorers."""
    known = (SCORERS[cls.__name__] for cls in scorer_class.__mro__ if cls.__name__ in SCORERS)
    return next(known, _DISTANCE)
