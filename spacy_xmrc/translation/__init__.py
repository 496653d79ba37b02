"""Translators, and the readers that are built on them."""
