"""The runs of MulDE's own models.

RotH's settings were chosen on validation, and the others copy them. They do not follow the
library's defaults, which may move on from the paper.
"""

from collections.abc import Sequence
from typing import Any

from tfkge import Negatives
from tfkge.recipes import Distillation, Recipe

TEACHERS = ("TransH", "DistH", "RefH", "RotH")
TEACHER_DIM = 64

Settings = dict[str, Any]


def sigmoid(weight: float) -> Settings:
    return {"loss": "Sigmoid", "loss_options": {"negative_weight": float(weight)}}


def adversarial(margin: float, temperature: float) -> Settings:
    options = {"margin": float(margin), "temperature": float(temperature)}
    return {"loss": "SelfAdversarial", "loss_options": options}


def schedule(epochs: int, rate: float, validations: int = 5) -> Settings:
    return {"epochs": epochs, "learning_rate": rate, "validate_every": -(-epochs // validations)}


_PLAIN: dict[str, Settings] = {
    "wn18rr": schedule(40, 7e-3, validations=4) | sigmoid(10),
    "fb15k-237": schedule(14, 7e-3, validations=2)
    | adversarial(0, 1)
    | {"negatives": Negatives(filtered=True)},
    "yago3-10": schedule(30, 7e-3) | sigmoid(50) | {"negatives": Negatives(1024)},
}
_DISTILLING = {"wn18rr": schedule(20, 5e-3), "fb15k-237": schedule(10, 3e-3)}
# The temperature is for four teachers.
_TAUGHT: dict[str, Settings] = {
    "wn18rr": {"top_k": 100, "alpha": 0.1, "temperature": 2.0, "resampled": None},
    "fb15k-237": {"top_k": 100, "alpha": 0.5, "temperature": 1.0, "resampled": None},
}


def plain(dataset: str, scorer: str, dim: int = 32) -> Recipe:
    return Recipe(scorer, dim, **_PLAIN[dataset])


def teachers(
    dataset: str, scorers: Sequence[str] = TEACHERS, dim: int = TEACHER_DIM
) -> tuple[Recipe, ...]:
    return tuple(plain(dataset, scorer, dim) for scorer in scorers)


def continued(dataset: str, scorer: str, dim: int = 32) -> Recipe:
    """A distilled run's start and schedule, without its teachers."""
    start = plain(dataset, scorer, dim)
    return start.replace(start=start, **_DISTILLING[dataset] | {"validate_every": 5})


def distilled(
    dataset: str, scorer: str, dim: int = 32, taught_by: tuple[Recipe, ...] = (), **changes: Any
) -> Recipe:
    """Labels are a sum over teachers, so the temperature follows their number."""
    taught_by = taught_by or teachers(dataset)
    settings = _TAUGHT[dataset] | changes
    settings["temperature"] *= len(taught_by) / len(TEACHERS)
    return continued(dataset, scorer, dim).replace(
        teachers=taught_by, distillation=Distillation(**settings)
    )


def faithful(**changes: Any) -> Recipe:
    """MulDE-RotH on WN18RR, from random weights, with its top K taken at every step."""
    recipe = distilled("wn18rr", "RotH", refresh_every=0, **changes)
    return recipe.replace(start=None, **schedule(50, 5e-3, validations=50))


def departures(recipe: Recipe) -> str:
    """How a run differs from a faithful one."""
    if not (settings := recipe.distillation):
        return ""
    found = {
        "starts from the plain Junior": recipe.start,
        f"top K kept for {settings.refresh_every} epochs": settings.keeps_candidates,
        f"gradient through {settings.resampled} of K": settings.resampled,
        f"temperature {settings.temperature:g}": settings.temperature != 1,
        f"{recipe.loss} hard loss": recipe.loss != "Sigmoid",
    }
    return "; ".join(text for text, applies in found.items() if applies)
