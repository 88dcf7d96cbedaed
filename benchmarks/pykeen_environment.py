"""Installs PyKEEN in an environment of its own."""

import os
import subprocess
import sys
from pathlib import Path

from absl import flags

from measuring import ROOT

REQUIREMENTS = ("torch==2.16.0", "pykeen==1.11.1")
# What tfkge sets for itself. Without it, page faults make PyKEEN slower, and erratic.
ALLOCATOR = {"MMAP_THRESHOLD": 32 << 20, "TOP_PAD": 64 << 20, "TRIM_THRESHOLD": 512 << 20}

_FOLDER = flags.DEFINE_string("environment", str(ROOT / ".cache/pykeen"), "PyKEEN's environment.")


def install() -> Path:
    """Its interpreter."""
    python = Path(_FOLDER.value, "bin/python")
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", _FOLDER.value], check=True)
    subprocess.run([python, "-m", "pip", "install", "-q", *REQUIREMENTS], check=True)
    os.environ["PYSTOW_HOME"] = str(Path(_FOLDER.value, "data"))
    os.environ.update({f"MALLOC_{name}_": str(size) for name, size in ALLOCATOR.items()})
    return python
