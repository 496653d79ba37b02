"""Format-independent steps that turn rows into validated passages."""
