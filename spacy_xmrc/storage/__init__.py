"""Atomic writes, and the rule for what an output may replace."""
