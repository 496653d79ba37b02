"""Translators: seq2seq models, files and user functions, with their cache."""
