"""The runs behind MulDE's tables. Their settings were chosen on validation.

They do not follow the library's defaults, which may move on from the paper.
"""

from typing import Any

from tfkge import Negatives
from tfkge.recipes import Distillation, Recipe

TEACHERS = ("TransH", "DistH", "RefH", "RotH")
TEACHER_DIM = 64

_PLAIN: dict[str, dict[str, Any]] = {
    "wn18rr": {
        "epochs": 40,
        "learning_rate": 7e-3,
        "loss": "Sigmoid",
        "loss_options": {"negative_weight": 10.0},
        "validate_every": 10,
    },
    "fb15k-237": {
        "epochs": 14,
        "learning_rate": 7e-3,
        "loss": "SelfAdversarial",
        "loss_options": {"margin": 0.0, "temperature": 1.0},
        "negatives": Negatives(filtered=True),
        "validate_every": 7,
    },
}
_DISTILLED: dict[str, dict[str, Any]] = {
    "wn18rr": {
        "epochs": 20,
        "learning_rate": 5e-3,
        "distillation": Distillation(top_k=100, alpha=0.1, temperature=2.0),
    },
    "fb15k-237": {
        "epochs": 10,
        "learning_rate": 3e-3,
        "distillation": Distillation(top_k=100, alpha=0.5, temperature=1.0),
    },
}


def plain(dataset: str, scorer: str, dim: int = 32) -> Recipe:
    return Recipe(scorer, dim, **_PLAIN[dataset])


def distilled(dataset: str, scorer: str, dim: int = 32) -> Recipe:
    start = plain(dataset, scorer, dim)
    teachers = tuple(plain(dataset, teacher, TEACHER_DIM) for teacher in TEACHERS)
    return start.replace(teachers=teachers, start=start, validate_every=5, **_DISTILLED[dataset])


def departures(recipe: Recipe) -> str:
    """How a run differs from a faithful one."""
    if not (settings := recipe.distillation):
        return ""
    found = {
        "starts from the plain Junior": recipe.start,
        f"top K kept for {settings.refresh_every} epochs": settings.keeps_candidates,
        f"temperature {settings.temperature:g}": settings.temperature != 1,
        f"{recipe.loss} hard loss": recipe.loss != "Sigmoid",
    }
    return "; ".join(text for text, applies in found.items() if applies)
