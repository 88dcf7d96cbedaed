"""Tutoring: distillation from a Tutor that has learned what a missing fact looks like."""

from tfkge.tutoring.lessons import prepare_lessons

__all__ = ["prepare_lessons"]
