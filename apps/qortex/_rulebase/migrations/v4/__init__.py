"""The step from version 3 to version 4, with one module for each subject."""
