# Nothing is set yet.
