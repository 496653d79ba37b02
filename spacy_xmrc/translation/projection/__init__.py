"""Project answer spans between a text and its translation."""
