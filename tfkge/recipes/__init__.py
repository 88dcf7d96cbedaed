"""A frozen description of a run, and the one function that carries it out."""

from typing import TYPE_CHECKING, Any

from tfkge.recipes.defaults import default_distillation, default_recipe
from tfkge.recipes.recipe import Recipe
from tfkge.settings import Distillation

if TYPE_CHECKING:
    from tfkge.recipes.training import Run, train

__all__ = ["Distillation", "Recipe", "Run", "default_distillation", "default_recipe", "train"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'tfkge.recipes' has no attribute {name!r}")
    from tfkge.recipes import training  # Describing a run must not load TensorFlow.

    return getattr(training, name)
