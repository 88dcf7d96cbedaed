import doctest
import importlib
import pkgutil
import re
import runpy
import shlex
from pathlib import Path

import pytest

import tfkge
from helpers import ROOT
from tfkge import cli
from tfkge._support.scorer_defaults import SCORERS

GUIDE = ROOT / "docs/guide.md"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if examples(p) and p != GUIDE], ids=lambda page: page.name
)
def test_a_pages_examples_run_in_order(page):
    names = {"__name__": "example"}
    exec("\n".join(examples(page)), names)
    assert isinstance(
        names.get("reloaded", names.get("model")), tfkge.models.Predictor | tfkge.MulDE
    )


def test_the_guide_leads_from_a_table_to_a_litert_prediction():
    """A small graph of plants stands in for the download, under the labels that the guide uses."""
    labels = {"flowers_in": "CtD", "plant_07": "Compound::DB00563"}
    rows = [
        line.split(",") for line in (ROOT / "tests/data/plants.csv").read_text().splitlines()[1:]
    ]
    names = {"plant_07": "Methotrexate", "summer": "gout"}
    nodes = {
        (x, names.get(x, x), x.split("_")[0] if "_" in x else "other")
        for row in rows
        for x in row[::2]
    }
    for path, table in {"edges.tsv": rows, "nodes.tsv": [("id", "name", "kind"), *nodes]}.items():
        Path(path).write_text(
            "\n".join("\t".join(map(labels.get, row, row, strict=True)) for row in table)
        )
    for line in "".join(examples(GUIDE, "sh")).splitlines():
        assert cli.main(shlex.split(line)[1:]) == 0
    exec("".join(examples(GUIDE)), variables := {})
    genus = {head for head, _, tail in rows if tail == "genus_1"}
    (season,) = {
        tail for head, relation, tail in rows if relation == "flowers_in" and head in genus
    }
    assert variables["answer"]["entities"][0, 0].decode() == season
    assert all(
        Path(name).read_bytes().startswith(b"\x89PNG") for name in ("why.png", "reliability.png")
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!http)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_table_of_scorers_has_them_all():
    page = (ROOT / "docs/scorers.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `(\w+)` \|", page, re.MULTILINE)) == set(SCORERS)


def test_the_api_page_is_current():
    generator = runpy.run_path(ROOT / "docs/make_api.py")
    assert generator["page"]() == generator["PAGE"].read_text(encoding="utf-8")


def test_docstring_examples():
    names = [module.name for module in pkgutil.walk_packages(tfkge.__path__, "tfkge.")]
    results = [doctest.testmod(importlib.import_module(n)) for n in names if "__main__" not in n]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0
