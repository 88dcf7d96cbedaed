"""A predictor that is a Keras model: one `.keras` file, with its facts beside it."""

import dataclasses
import hashlib
import io
import os
from pathlib import Path
from typing import Any, Self

import keras
import numpy as np

from tfkge._support.errors import InputError
from tfkge._support.files import facts_path, replacing
from tfkge.datasets import Facts, KnowledgeGraph, Vocabulary, facts_file
from tfkge.models import migration
from tfkge.models.predictor import Predictor
from tfkge.models.recorded import CALIBRATION_FILE, FORMAT_VERSION
from tfkge.ranking.calibration import Calibration


@dataclasses.dataclass(frozen=True)
class _Measured:
    """The facts and weights from before the held-out facts were learned."""

    facts: Facts
    weights: bytes
    successor_hash: str


class StoredPredictor(Predictor, keras.Model):
    """A subclass gives its arguments in `model_config`, and takes them in `from_model_config`."""

    _measured: _Measured | None = None
    _stored_format = FORMAT_VERSION

    def model_config(self) -> dict[str, Any]:
        raise NotImplementedError(f"{type(self).__name__} must implement `model_config`.")

    @classmethod
    def from_model_config(cls, config: dict[str, Any], vocabulary: Vocabulary) -> Self:
        """A built model, with no facts."""
        raise NotImplementedError(f"{cls.__name__} must implement `from_model_config`.")

    def measured(self) -> Self:
        if not self._measured:
            return self
        if self._measured.successor_hash != self.weights_hash():
            raise InputError("The facts beside the model were saved with another model.")
        twin = self.copy()
        with np.load(io.BytesIO(self._measured.weights)) as archive:
            twin.set_weights(list(archive.values()))
        twin.set_learned_facts(self._measured.facts)
        return twin

    def measured_facts(self) -> Facts:
        return self._measured.facts if self._measured else self.graph().facts

    def copy(self) -> Self:
        """An equal model with weights of its own, and without a `measured` one."""
        twin = self.from_config(self.get_config())
        twin.set_weights(self.get_weights())
        twin.vocabulary = self.vocabulary
        twin._set_facts(self.graph().facts)
        twin.calibration = self.calibration
        return twin

    def succeed(self, measured: Self) -> None:
        super().succeed(measured)
        np.savez(weights := io.BytesIO(), *measured.get_weights())
        self._measured = _Measured(measured.graph().facts, weights.getvalue(), self.weights_hash())

    def forget_measurements(self) -> None:
        """For when the weights change."""
        self.calibration = self._measured = None
        self._derived.has_tried_calibrating = False

    def use_facts(self, graph: KnowledgeGraph) -> None:
        super().use_facts(graph)
        self._measured = self._measured if self.knows_what_it_learned() else None

    def weights_hash(self) -> str:
        return "".join(hashlib.sha256(x.tobytes()).hexdigest() for x in self.get_weights())

    def get_config(self) -> dict[str, Any]:
        return self.model_config() | {
            "format_version": FORMAT_VERSION,
            "name": self.name,
            "entities": list(self.vocabulary.entities),
            "relations": list(self.vocabulary.relations),
            "relations_with_loops": np.flatnonzero(self.loops).tolist(),
            "train_hash": self.train_hash,
            "recipe": self.recipe_json,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        if (version := config["format_version"]) > FORMAT_VERSION:
            raise InputError(
                f"The model has format version {version}, and this tfkge reads up to "
                f"{FORMAT_VERSION}. Upgrade tfkge."
            )
        model = cls.from_model_config(config, Vocabulary(config["entities"], config["relations"]))
        model._stored_format = version
        if version < 3:
            model.calibration, model.recipe_json = migration.from_old_config(config)
        else:
            model.loops[config["relations_with_loops"]] = True
            model.train_hash, model.recipe_json = config["train_hash"], config["recipe"]
        return model

    def save_assets(self, dir_path: str) -> None:
        arrays: dict[str, Any] = self.calibration.to_arrays() if self.calibration else {}
        np.savez_compressed(Path(dir_path, CALIBRATION_FILE), **arrays)

    def load_assets(self, dir_path: str) -> None:
        if self._stored_format < 3:
            self.set_learned_facts(migration.old_facts(Path(dir_path)))
            return
        with np.load(Path(dir_path, CALIBRATION_FILE)) as archive:
            self.calibration = Calibration.from_arrays(archive) if archive else None

    def save(self, filepath: str | os.PathLike[str], overwrite: bool = True, **kwargs: Any) -> None:
        """Writes the model to `NAME.keras`, and its facts to `NAME.facts.parquet`.

        A failed write leaves both files as they were.
        """
        self.save_within(self, filepath, overwrite, **kwargs)

    def save_without_facts(self, path: Path) -> None:
        with replacing(path) as draft:
            keras.Model.save(self, draft)

    def save_within(
        self, whole: keras.Model, filepath: str | os.PathLike[str], overwrite: bool, **kwargs: Any
    ) -> None:
        """Saves a Keras model that is this one or holds it, with this one's facts beside it."""
        path = Path(filepath)
        if path.suffix != ".keras" or "://" in str(filepath):
            return keras.Model.save(whole, filepath, overwrite, **kwargs)
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists.")
        self.calibrated()  # Without its facts it could not be fitted later.
        with replacing(path) as draft:
            keras.Model.save(whole, draft, **kwargs)
            # Other facts than it learned would not be taken for its own when it is loaded.
            if len(self.graph().facts) and self.knows_what_it_learned():
                facts_file.write(facts_path(path), self._beside())

    def _beside(self) -> facts_file.Content:
        if not (measured := self._measured):
            return facts_file.Content(self.graph())
        graph = self.graph().with_facts(measured.facts)
        return facts_file.Content(graph, measured.weights, measured.successor_hash)

    def read_facts_beside(self, path: Path) -> bool:
        """Takes the facts in that file, unless they are those of another model."""
        graph, weights, successor_hash = content = facts_file.read(path, self.vocabulary)
        if are_its_own := self.take_own_facts(content):
            self._measured = _Measured(graph.facts, weights, successor_hash) if weights else None
        return are_its_own
