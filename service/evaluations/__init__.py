"""Evaluations: candidates that play the same episodes."""
