"""Drafts the conformance cases of a set of contracts, and says what their packages must do."""

from qortex.codegen.drafts.cases import Drafts
from qortex.codegen.drafts.expectations import Expectations
from qortex.codegen.drafts.output import generated_languages, output_record, read_output

__all__ = ["Drafts", "Expectations", "generated_languages", "output_record", "read_output"]
