"""The seven core logical rules, SpeedE parameters that capture them, and graphs that obey them."""

from tfkge.rules.graphs import RuleGraph, rule_graph
from tfkge.rules.logic import RULES, Rule
from tfkge.rules.parallelograms import PARALLELOGRAMS, Parallelogram, capturing_scorer

__all__ = [
    "PARALLELOGRAMS",
    "RULES",
    "Parallelogram",
    "Rule",
    "RuleGraph",
    "capturing_scorer",
    "rule_graph",
]
