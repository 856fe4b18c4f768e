"""Invents values that conform to a schema, for drafted cases and for the examples of `compat`."""
