"""The runs of MulDE's own models.

The settings were chosen on validation. They do not follow the library's defaults, which may move
on from the paper.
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


def schedule(epochs: int, rate: float, validations: int = 2) -> Settings:
    return {"epochs": epochs, "learning_rate": rate, "validate_every": -(-epochs // validations)}


_LOSS: dict[str, Settings] = {
    "wn18rr": sigmoid(5) | {"negatives": Negatives(from_batch=224)},
    "fb15k-237": adversarial(0, 1) | {"negatives": Negatives(filtered=True)},
    "yago3-10": sigmoid(50),
}
# By the relation's map, which a hyperbolic scorer shares with its Euclidean twin.
_BY_MAP: dict[str, dict[str, Settings]] = {
    "wn18rr": {
        **dict.fromkeys(("Trans", "Ref", "Rot", "Att"), schedule(50, 5e-3)),
        "Dist": schedule(60, 1e-2) | sigmoid(30),
    },
    "fb15k-237": {
        "Trans": schedule(14, 4e-3),
        "Dist": schedule(14, 5e-3),
        "Ref": schedule(20, 3.5e-3),
        "Rot": schedule(14, 2.5e-3),
        "Att": schedule(14, 4e-3),
    },
    "yago3-10": dict.fromkeys(("Ref", "Rot", "Att"), schedule(30, 5e-3)),
}
_DISTILLING = {
    "wn18rr": schedule(15, 3e-3, validations=3) | sigmoid(2),
    "fb15k-237": schedule(8, 2.5e-3),
}
# The temperature is for four teachers.
_TAUGHT: dict[str, Settings] = {
    "wn18rr": {"top_k": 100, "alpha": 0.1, "temperature": 2.0},
    "fb15k-237": {"top_k": 100, "alpha": 0.9, "temperature": 3.0},
}
# The Juniors that gained from other settings: their schedules, and their distillation.
_BY_JUNIOR: dict[tuple[str, str, int], tuple[Settings, Settings]] = {
    ("wn18rr", "RefH", 32): (schedule(20, 5e-3), {}),
    ("wn18rr", "DistH", 32): (schedule(20, 5e-3), {}),
    ("wn18rr", "RotH", 16): (schedule(20, 1e-2), {"alpha": 0.5, "temperature": 1.5}),
    ("wn18rr", "RotH", 8): (schedule(35, 1.5e-2), {"alpha": 0.9, "temperature": 2.2}),
}


def plain(dataset: str, scorer: str, dim: int = 32) -> Recipe:
    settings = _LOSS[dataset] | _BY_MAP[dataset][scorer[:-1]]
    if dim > TEACHER_DIM and dataset == "fb15k-237":
        settings["learning_rate"] = round(settings["learning_rate"] * (TEACHER_DIM / dim) ** 0.4, 4)
    return Recipe(scorer, dim, **settings)


def teachers(
    dataset: str, scorers: Sequence[str] = TEACHERS, dim: int = TEACHER_DIM
) -> tuple[Recipe, ...]:
    return tuple(plain(dataset, scorer, dim) for scorer in scorers)


def continued(dataset: str, scorer: str, dim: int = 32) -> Recipe:
    """A distilled run's start and schedule, without its teachers."""
    start = plain(dataset, scorer, dim)
    own, _ = _BY_JUNIOR.get((dataset, scorer, dim), ({}, {}))
    return start.replace(start=start, **_DISTILLING[dataset] | own)


def distilled(
    dataset: str, scorer: str, dim: int = 32, taught_by: tuple[Recipe, ...] = (), **changes: Any
) -> Recipe:
    """Labels are a sum over teachers, so the temperature follows their number."""
    taught_by = taught_by or teachers(dataset)
    _, own = _BY_JUNIOR.get((dataset, scorer, dim), ({}, {}))
    settings = _TAUGHT[dataset] | own | changes
    settings["temperature"] *= len(taught_by) / len(TEACHERS)
    return continued(dataset, scorer, dim).replace(
        teachers=taught_by, distillation=Distillation(**settings)
    )


def faithful(**changes: Any) -> Recipe:
    """MulDE-RotH on WN18RR, from random weights, with its top K taken at every step."""
    recipe = distilled("wn18rr", "RotH", refresh_every=0, resampled=None, **changes)
    return recipe.replace(start=None, **schedule(30, 5e-3, validations=30))


def departures(recipe: Recipe) -> str:
    """How a run differs from a faithful one."""
    if not (settings := recipe.distillation):
        return ""
    found = {
        "starts from the plain Junior": recipe.start,
        f"top K kept for {settings.refresh_every} epochs": settings.keeps_candidates,
        f"gradient through {settings.resampled} of K": settings.resampled,
        f"alpha {settings.alpha:g}": settings.alpha not in (0.01, 0.1, 0.5),
        f"temperature {settings.temperature:g}": settings.temperature != 1,
        f"{recipe.loss} hard loss": recipe.loss != "Sigmoid",
    }
    return "; ".join(text for text, applies in found.items() if applies)
