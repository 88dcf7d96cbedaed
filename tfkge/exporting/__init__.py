"""Writes a model for TensorFlow Serving, for a phone, or for the Embedding Projector."""

from tfkge.exporting.formats import export_litert, export_savedmodel, export_tsv

__all__ = ["export_litert", "export_savedmodel", "export_tsv"]
