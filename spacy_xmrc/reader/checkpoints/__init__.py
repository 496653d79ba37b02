"""Resolve, load and save a reader's weights, tokenizer and metadata."""
