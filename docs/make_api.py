"""Writes api.md from the docstrings. Run `python docs/make_api.py` after changing one."""

import annotationlib
import importlib
import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PAGE = Path(__file__).with_name("api.md")
#: The public names, by the module from which they are imported.
PUBLIC = {
    "tfkge": "load_model LinkPredictor Reasoner MulDE ensemble Negatives InputError",
    "tfkge.datasets": "load read_rows resplit family KnowledgeGraph Facts GraphIndex Vocabulary "
    "Names",
    "tfkge.recipes": "default_recipe default_reasoning default_tutoring default_distillation train "
    "update plan_update refit Recipe Run",
    "tfkge.models": "Predictor",
    "tfkge.prediction": "predict predict_relations score explain",
    "tfkge.discovery": "discover",
    "tfkge.auditing": "audit duplicates",
    "tfkge.reporting": "write_report",
    "tfkge.evaluation": "evaluate measure Report calibrate reliability",
    "tfkge.exporting": "export_litert export_savedmodel export_tsv",
    "tfkge.tuning": "RecipeHyperModel search",
    "tfkge.plotting": "plot_curves plot_reliability plot_reasons",
    "tfkge.layers": "Scorer",
    "tfkge.losses": "Sigmoid SelfAdversarial Softmax",
    "tfkge.optimizers": "RowAdam",
    "tfkge.ranking": "Ranker",
    "tfkge.reasoning": "Feature Reason register_feature",
    "tfkge.training": "Trainer",
    "tfkge.methods": "Method ScorerMethod register_method setting",
}


def page() -> str:
    lines = ["# API", "", "Generated from the docstrings by `python docs/make_api.py`.", ""]
    for module, names in PUBLIC.items():
        lines += [f"## {module}", ""]
        for name in names.split():
            lines += _entry(name, getattr(importlib.import_module(module), name))
    return "\n".join(lines)


def _entry(name: str, member: Any) -> Iterator[str]:
    summary, _, arguments = inspect.cleandoc(member.__doc__).partition("\nArgs:\n")
    yield from (f"### {name}", "", f"`{name}{_parameters(member)}`", "", summary.strip(), "")
    described, _, rest = arguments.partition("\n\n")
    for item in re.findall(r"^\S.*(?:\n .*)*", textwrap.dedent(described), re.MULTILINE):
        names, _, meaning = " ".join(item.split()).partition(": ")
        yield f"- `{names}`: {meaning}"
    yield from [""] * bool(described) + [" ".join(rest.split()), ""] * bool(rest)
    methods = [
        f"| `{own}{_parameters(x)}` | {x.__doc__.partition(chr(10))[0]} |"
        for own, x in (vars(member) if inspect.isclass(member) else {}).items()
        if inspect.isfunction(x) and not own.startswith("_") and x.__doc__
    ]
    yield from ["| Method | Does |", "| --- | --- |", *methods, ""] * bool(methods)


def _parameters(member: Any) -> str:
    """Names and simple defaults. Types are in the source."""
    is_class = inspect.isclass(member)
    if is_class and not inspect.isfunction(member.__init__):
        return ""
    function = member.__init__ if is_class else member
    signature = inspect.signature(function, annotation_format=annotationlib.Format.STRING)
    shown = []
    for parameter in signature.parameters.values():
        is_simple = isinstance(parameter.default, str | float | int | None)
        default = parameter.default if is_simple or parameter.default is parameter.empty else ...
        shown += [parameter.replace(annotation=parameter.empty, default=default)]
    text = str(inspect.Signature([x for x in shown if x.name != "self"]))
    return text.replace("Ellipsis", "...")


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
