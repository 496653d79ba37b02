"""Commands that check or transform data files."""
