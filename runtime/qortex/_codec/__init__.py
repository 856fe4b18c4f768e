"""Reads and writes JSON as generated types. `qortex codegen` copies this into each package."""
