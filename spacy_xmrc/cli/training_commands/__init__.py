"""Commands that train a reader or prepare its training."""
