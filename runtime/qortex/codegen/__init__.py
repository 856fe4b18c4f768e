"""Checks, compiles and compares contracts."""
