"""The step to version 3, which 0.3.0 released. It is frozen."""
