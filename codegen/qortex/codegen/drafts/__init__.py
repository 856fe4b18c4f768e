"""Drafts a conformance case for each constraint and field that no case tests yet."""

from qortex.codegen.drafts.cases import Drafts, read_output

__all__ = ["Drafts", "read_output"]
