import doctest
import importlib
import pkgutil
import re

import pytest

import tfkge
from helpers import ROOT
from tfkge.defaults import SCORERS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", filter(examples, PAGES), ids=lambda page: page.name)
def test_a_pages_examples_run_in_order(page):
    names = {"__name__": "example"}
    exec("\n".join(examples(page)), names)
    assert isinstance(names.get("reloaded", names.get("model")), tfkge.LinkPredictor | tfkge.MulDE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_table_of_scorers_has_them_all():
    page = (ROOT / "docs/scorers.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `(\w+)` \|", page, re.MULTILINE)) == set(SCORERS)


def test_docstring_examples():
    names = [module.name for module in pkgutil.walk_packages(tfkge.__path__, "tfkge.")]
    results = [doctest.testmod(importlib.import_module(n)) for n in names if "__main__" not in n]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0
