"""Keras configs derived from constructors, so that they cannot drift."""

import inspect
from typing import Any

import keras


def register[Class: type](cls: Class) -> Class:
    """Lets Keras find the class when it loads a file."""
    return keras.saving.register_keras_serializable("tfkge")(cls)


def constructor_config(instance: object, below: type) -> dict[str, Any]:
    """The attribute named after each constructor argument, in the subclasses of `below`.

    Defaults are written too: a saved model keeps its meaning when a default changes.
    """
    names = [
        parameter.name
        for cls in type(instance).__mro__
        if issubclass(cls, below) and cls is not below and "__init__" in vars(cls)
        for parameter in list(inspect.signature(vars(cls)["__init__"]).parameters.values())[1:]
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]
    return {name: getattr(instance, name) for name in names}


class ConfiguredLayer(keras.layers.Layer):
    """A layer that keeps each constructor argument in an attribute of the same name."""

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | constructor_config(self, ConfiguredLayer)
