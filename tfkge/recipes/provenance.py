"""Where a result came from: code, libraries and hardware."""

import platform
import re
import subprocess
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

import tfkge
from tfkge._support import machine
from tfkge.methods.job import Record


def describe() -> Record:
    gpus = tf.config.get_visible_devices("GPU")
    return {
        "commit": _commit(),
        "versions": {
            "python": platform.python_version(),
            **{module.__name__: module.__version__ for module in (tfkge, tf, keras, np)},
        },
        "hardware": {
            "cpu": _processor(),
            "cores": machine.cores(),
            "gpus": [tf.config.experimental.get_device_details(g).get("device_name") for g in gpus],
        },
    }


def _commit() -> str | None:
    """The checkout's commit, with "-dirty" if the package differs from it; None if installed."""
    package = Path(tfkge.__file__).parent
    if not (package.parent / ".git").exists():
        return None
    try:
        commit, changes = (
            subprocess.check_output(
                ["git", *arguments], cwd=package, text=True, stderr=subprocess.DEVNULL
            )
            for arguments in (["rev-parse", "--short=12", "HEAD"], ["status", "--porcelain", "."])
        )
    except OSError, subprocess.CalledProcessError:
        return None
    return commit.strip() + ("-dirty" if changes else "")


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return named[1] if named else platform.processor() or platform.machine()
