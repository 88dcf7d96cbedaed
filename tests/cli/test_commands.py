import json
from pathlib import Path

import pytest

import tfkge
from helpers import labelled_facts, run_python
from tfkge import cli

QUICK = ("--scorer=RotE", "--dim=8", "--epochs=6", "--batch_size=100", "--learning_rate=0.03")


@pytest.fixture
def run(capsys):
    def run_json(*arguments):
        assert cli.main([*arguments, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run_json


def test_from_a_file_through_a_teacher_to_a_measured_junior(kg, run):
    Path("facts.csv").write_text("\n".join(map(",".join, labelled_facts(kg))))
    inspected = run("inspect", "facts.csv")
    assert (inspected["relations"], inspected["triples"]) == (8, len(kg.facts))

    teacher = run("train", "facts.csv", *QUICK)
    assert teacher["output"] == "facts-csv-rote-8.keras"
    junior = run(
        "distill",
        "facts.csv",
        *QUICK,
        f"--teachers={teacher['output']}",
        "--top_k=9",
        "--output=j.keras",
    )
    evaluated = run("evaluate", "j.keras", "facts.csv")
    assert evaluated.items() <= junior.items()
    assert min(teacher["mrr"], junior["mrr"]) > 0.3
    assert evaluated["triples"] == inspected["test"]
    assert tfkge.load_model("j.keras").scorer.dim == 8
    assert {path.name for path in Path().iterdir()} == {"facts.csv", teacher["output"], "j.keras"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("fit family", "no command 'fit'"),
        ("train", "Usage: tfkge train DATA"),
        ("train family --dims=3", "Unknown command line flag 'dims'"),
        ("train family --dim=x", "--dim=x"),
        ("train family --dim=7", "multiple of 2"),
        ("train family --dim=100000000", "GB of memory, and this machine has"),
        ("train family --epochs=0", "`epochs` must be at least 1"),
        ("train family --scorer=Rot", "no scorer 'Rot'"),
        ("train family --parent_is_head=parent_of", "is for --scorer=ConE"),
        ("train family --scorer=ConE --parent_is_head=parent", "Did you mean 'parent_of'"),
        ("train missing.csv", "missing.csv is not a file"),
        ("train wn18rr", "WN18RR.tar.gz"),
        ("train family:99999999999", "`people` must be from"),
        ("train family --output=old.keras", "old.keras exists"),
        ("train family --output=new.h5", "must end in .keras"),
        ("train family --output=nowhere/new.keras", "Cannot write in nowhere"),
        ("distill family --alpha=2", "`alpha` must be from 0 to 1"),
        ("distill family --teachers=old.keras", "old.keras is not a .keras model"),
        (
            "distill family --teachers=old.keras --output=old.keras --overwrite",
            "one of the teachers",
        ),
        ("evaluate new.keras family", "no model file"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(arguments, cause, capsys):
    Path("old.keras").write_text("precious")
    assert cli.main(arguments.split()) != 0
    output = capsys.readouterr()
    assert (output.out, output.err.count("\n")) == ("", 1)
    assert cause in output.err
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"old.keras": "precious"}


def test_a_new_process_shows_no_start_up_noise(monkeypatch):
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL")
    result = run_python("-m", "tfkge", "train", "family", "--dim=7", check=False)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)


def test_help_loads_no_tensorflow():
    program = """import sys, tfkge.cli
tfkge.cli.main(["--help"]); tfkge.cli.main(["distill", "--help"])
assert "tensorflow" not in sys.modules"""
    output = run_python("-c", program).stdout
    assert "tfkge evaluate MODEL DATA" in output
    assert "--top_k" in output


def test_the_demo_compares_juniors_and_predicts_by_name(capsys):
    assert cli.main(["demo", "--people=40", "--epochs=2"]) == 0
    output = capsys.readouterr().out
    assert "without teachers" in output
    assert "with teachers" in output
    assert any(name in output for name in tfkge.datasets.family(40).vocabulary.entities)
