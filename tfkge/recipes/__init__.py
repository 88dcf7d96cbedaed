"""A frozen description of a run, and the one function that carries it out."""

from typing import TYPE_CHECKING

from tfkge._support.lazy import lazy_names
from tfkge.methods import Distillation, Reasoning, Recipe, Tutoring
from tfkge.recipes.defaults import (
    default_distillation,
    default_reasoning,
    default_recipe,
    default_tutoring,
)

if TYPE_CHECKING:
    from tfkge.recipes.training import Run, refit, train
    from tfkge.recipes.updating import plan_update, update

__all__ = [
    "Distillation",
    "Reasoning",
    "Recipe",
    "Run",
    "Tutoring",
    "default_distillation",
    "default_reasoning",
    "default_recipe",
    "default_tutoring",
    "plan_update",
    "refit",
    "train",
    "update",
]
__getattr__ = lazy_names(
    __name__,
    dict.fromkeys(("Run", "refit", "train"), "training")
    | dict.fromkeys(("plan_update", "update"), "updating"),
)
