"""The steps of the `starter` and `starter-large` workflows; scripts/starter.py runs them."""
