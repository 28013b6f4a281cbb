"""Fits with gaps, stopping, and the checks."""

PARTS: dict = {}
