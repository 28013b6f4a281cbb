"""Checks of conditionals and samplers."""
