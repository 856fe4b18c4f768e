"""The release of this package. The build reads it from here."""

VERSION = "0.4.0"
