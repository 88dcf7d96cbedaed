"""Opens a saved scorer without TensorFlow, by the recording in its file."""

import io
import json
import os
import zipfile
from pathlib import Path

import h5py
import numpy as np

from tfkge._support.errors import InputError
from tfkge._support.files import facts_path
from tfkge.datasets import Facts, Vocabulary, facts_file
from tfkge.models.predictor import Predictor
from tfkge.ranking.calibration import Calibration
from tfkge.ranking.recorded import RecordedRanker

#: Raise this, and add a migration, when saved files change their meaning. 2 changed `RowAdam`.
#: 3 moved the facts out, and changed the calibration.
FORMAT_VERSION = 3
CALIBRATION_FILE, RECORDING_FILE = "calibration.npz", "scorer.json"


class RecordedPredictor(Predictor):
    """Answers as the saved model does. It starts at once, and is slower for each query."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        config = json.loads(archive.read("config.json"))["config"]
        if config["format_version"] != FORMAT_VERSION:
            raise InputError("The model has another format.")
        self._recording = json.loads(archive.read(f"assets/{RECORDING_FILE}"))
        with h5py.File(io.BytesIO(archive.read("model.weights.h5"))) as file:
            (scorer,) = file["layers"].values()
            self._weights = [scorer[f"vars/{i}"][()] for i in range(len(scorer["vars"]))]
        with np.load(io.BytesIO(archive.read(f"assets/{CALIBRATION_FILE}"))) as arrays:
            self.calibration = Calibration.from_arrays(arrays) if arrays else None
        self.vocabulary = Vocabulary(config["entities"], config["relations"])
        self.set_learned_facts(Facts.of())
        self.loops[config["relations_with_loops"]] = True
        self.train_hash = config["train_hash"]

    def new_ranker(self) -> RecordedRanker:
        sizes = (len(self.vocabulary.entities), len(self.vocabulary.relations))
        return RecordedRanker(self._recording, self._weights, *sizes)

    def entity_table(self) -> np.ndarray:
        return self._weights[0]


def open_recorded(source: str | os.PathLike[str]) -> Predictor | None:
    """None if only `load_model` can open the model and its facts, or say what is wrong."""
    path = Path(source).expanduser()
    try:
        with zipfile.ZipFile(path) as archive:
            model = RecordedPredictor(archive)
    except OSError, zipfile.BadZipFile, LookupError, TypeError, ValueError:
        return None
    if path.suffix != ".keras":
        return None
    if not facts_path(path).exists():
        return model
    content = facts_file.read(facts_path(path), model.vocabulary)
    has_facts = model.take_own_facts(content)
    # Fitting probabilities takes many queries.
    return model if has_facts and (model.is_calibrated() or not len(content.graph.valid)) else None
