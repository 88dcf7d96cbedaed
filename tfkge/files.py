"""Writing files so that nothing is lost."""

import contextlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tfkge.errors import InputError


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft's path, and moves the draft to `path` only if the block succeeds."""
    folder = tempfile.mkdtemp(prefix=".draft-", dir=path.parent)
    try:
        draft = Path(folder, path.name)
        yield draft
        if draft.is_file():
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
        draft.replace(path)
    finally:
        shutil.rmtree(folder)


def write_json(path: Path, content: Any) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(content, indent=1, allow_nan=False) + "\n", encoding="utf-8")


def check_output(path: Path, overwrite: bool, suffix: str = "") -> None:
    """Raises an `InputError` now, before the work, if `path` should not or cannot be written."""
    if not path.name.endswith(suffix):
        raise InputError(f"The output's name must end in {suffix}. Received: {path}")
    if path.is_dir():
        raise InputError(f"The output {path} is a folder.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another output, or pass --overwrite.")
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InputError(f"Cannot write in {path.parent}: {error.strerror}.") from error
