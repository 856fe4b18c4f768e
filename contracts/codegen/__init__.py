"""Checks the contracts and writes everything that derives from them. Run `nox -s codegen`."""
