"""Makes TensorFlow start quietly, and sooner, in a process that is ours alone."""

import importlib
import logging
import os
import sys

# Keras imports these if they are installed, for features that no command uses. They take a third
# of the time of the whole import.
_UNUSED = ("sklearn", "pandas", "scipy.signal", "scipy.io", "matplotlib")


def silence_tensorflow() -> None:
    """Call before TensorFlow is imported."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # It announces itself at any log level.
    logging.getLogger("tensorflow").setLevel(logging.ERROR)
    os.environ.setdefault("KERAS_BACKEND", "tensorflow")


def import_keras() -> None:
    """Call once a command is known to need it."""
    hidden = [name for name in _UNUSED if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        importlib.import_module("keras")
    finally:
        for name in hidden:
            del sys.modules[name]
