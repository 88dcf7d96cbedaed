"""Knowledge graphs: benchmarks, generated families and your own files."""

from tfkge.datasets.benchmarks import BENCHMARKS
from tfkge.datasets.family_graph import family
from tfkge.datasets.graph import KnowledgeGraph
from tfkge.datasets.loading import load
from tfkge.datasets.vocabulary import Vocabulary

__all__ = ["BENCHMARKS", "KnowledgeGraph", "Vocabulary", "family", "load"]
