import json
import zipfile
from pathlib import Path

import keras
import numpy as np
import pytest

import tfkge
from helpers import ROOT, predictor, run_python, same_weights
from tfkge import InputError
from tfkge.datasets import KnowledgeGraph, Vocabulary

AWKWARD = ["NA", "null", "nan", "None", "007", "7", "1e3", "__tuple__", "tfkge>RotE", "é\u2028"]


def rewrite(path, member, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, change(content) if name == member else content)


@pytest.mark.parametrize("imports", ["keras, tfkge", "tfkge, keras"])
def test_keras_loads_a_moved_file_in_a_new_process(imports):
    model = predictor(KnowledgeGraph(Vocabulary(AWKWARD, ["has_inverse"]), np.array([[0, 0, 1]])))
    model.compile()
    model.save("model.keras")
    Path("elsewhere").mkdir()
    Path("model.keras").rename("elsewhere/moved.keras")
    program = f"""import json, {imports}
model = keras.saving.load_model("elsewhere/moved.keras")
print(json.dumps(model.top_k(head="NA", relation="has_inverse", k=99)))"""
    found = dict(json.loads(run_python("-c", program).stdout))
    assert found == pytest.approx(dict(model.top_k(head="NA", relation="has_inverse", k=99)))
    assert set(found) == set(AWKWARD) - {"null"}


def test_a_compiled_model_continues_where_it_was_saved(kg):
    model = predictor(kg)
    model.compile(loss=tfkge.losses.Softmax(), negatives=tfkge.Negatives(5), run_eagerly=True)
    model.fit(kg.batches("train"), verbose=0)
    model.save("model.keras")
    loaded = keras.saving.load_model("model.keras")
    for twin in (model, loaded):
        twin.fit(kg.batches("train", seed=1), verbose=0)
    assert same_weights(loaded, model)
    np.testing.assert_array_equal(loaded.trained_on, kg.train)


def test_a_file_of_format_1_opens_whole():
    """The file must never be regenerated: it stands for those that users have."""
    model = tfkge.load_model(ROOT / "tests/data/format1.keras")
    assert model.vocabulary == Vocabulary(["a", "b", "c"], ["r"])
    assert (model.trained_on.tolist(), model.held_out.tolist()) == ([[0, 0, 1]], [[1, 0, 2]])
    expected = json.loads((ROOT / "tests/data/format1.json").read_text())
    np.testing.assert_allclose(
        model.scorer(np.int32([0, 2]), np.int32([0, 1])), expected, atol=1e-5
    )


@pytest.mark.parametrize("from_checkpoint", [False, True])
def test_an_optimiser_of_format_1_takes_the_step_that_it_took_then(from_checkpoint):
    model = keras.saving.load_model(ROOT / "tests/data/format1_compiled.keras")
    if from_checkpoint:
        for variable in model.weights + model.optimizer.variables:
            variable.assign(np.zeros(variable.shape))
        best = tfkge.callbacks.BestEpoch()
        checkpoint = tfkge.callbacks.Checkpoint(
            ROOT / "tests/data/checkpoint1.npz", "fixture", best
        )
        assert checkpoint.restore(model) == len(best.curve) == 1
        np.testing.assert_array_equal(best.best_weights[0], model.scorer.entity)
    gradients = [keras.ops.full(weight.shape, 1e-3) for weight in model.trainable_weights]
    model.optimizer.apply(gradients, model.trainable_weights)
    expected = json.loads((ROOT / "tests/data/format1_next_step.json").read_text())
    for found, wanted in zip(model.get_weights(), expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-5)


def test_a_later_format_is_refused(kg):
    predictor(kg).save("model.keras")
    rewrite("model.keras", "config.json", lambda c: c.replace(b'_version": ', b'_version": 99'))
    with pytest.raises(InputError, match=r"format version 99.*Upgrade tfkge"):
        tfkge.load_model("model.keras")


@pytest.mark.parametrize("member", [None, "config.json", "model.weights.h5", "assets/facts.npz"])
def test_a_damaged_file_gets_one_clear_line(kg, member):
    path = Path("model.keras")
    predictor(kg).save(path)
    if member:
        rewrite(path, member, lambda content: content[: len(content) // 2])
    else:
        path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match=r"model\.keras") as error:
        tfkge.load_model(path)
    assert "\n" not in str(error.value)


def test_a_failed_save_leaves_the_old_file(kg, monkeypatch):
    model = predictor(kg)
    model.save("model.keras")
    before = Path("model.keras").read_bytes()

    def disk_full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(tfkge.LinkPredictor, "save_assets", disk_full)
    with pytest.raises(OSError, match="No space"):
        model.save("model.keras")
    assert Path("model.keras").read_bytes() == before
    assert [path.name for path in Path().iterdir()] == ["model.keras"]
