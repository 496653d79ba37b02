"""Languages, scripts, sentences and answer boundaries."""
