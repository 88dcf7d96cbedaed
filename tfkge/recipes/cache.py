"""A run's folder in a cache: its checkpoint while it trains, then its model and record."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock


class RunFolder:
    def __init__(self, cache: Path, run_id: str) -> None:
        self.path = cache / run_id
        self.checkpoint = self.path / "checkpoint.npz"
        self.model = self.path / "model.keras"
        self.record = self.path / "record.json"

    @property
    def is_finished(self) -> bool:
        return self.record.exists() and self.model.exists()

    def read_record(self) -> dict[str, Any]:
        return json.loads(self.record.read_text(encoding="utf-8"))

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Makes a second process that needs this run wait for it, rather than train it too."""
        self.path.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(self.path / "lock"):
            yield
