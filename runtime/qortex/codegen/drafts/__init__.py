"""Drafts a conformance case for each constraint and field that no case tests yet."""
