"""Commands that score readers, predictions and runs."""
