"""A run's folder in a cache: its checkpoint while it trains, then its model and record."""

import contextlib
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import filelock

if TYPE_CHECKING:
    import tensorflow as tf

    from tfkge.methods.job import Record


class RunFolder:
    def __init__(self, cache: Path, run_id: str) -> None:
        self.path = cache / run_id
        self.checkpoint = self.path / "checkpoint.npz"
        self.model = self.path / "model.keras"
        self.record = self.path / "record.json"

    @property
    def is_finished(self) -> bool:
        return self.record.exists() and self.model.exists()

    def read_record(self) -> Record:
        return json.loads(self.record.read_text(encoding="utf-8"))


@contextlib.contextmanager
def opened(cache: Path, run_id: str, strategy: tf.distribute.Strategy) -> Iterator[RunFolder]:
    """The run's folder, locked, so that a second process waits rather than trains it too.

    A worker that is not the chief gets a passing copy of the chief's, and needs no shared disk.
    """
    from tfkge import distribution

    is_chief = distribution.is_chief(strategy)
    with contextlib.ExitStack() as stack:
        home = cache if is_chief else Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder = RunFolder(home, run_id)
        folder.path.mkdir(parents=True, exist_ok=True)
        stack.enter_context(filelock.FileLock(folder.path / "lock"))
        for path in (folder.checkpoint, folder.model, folder.record):
            distribution.copy_from_chief(strategy, path)
        yield folder
