"""Tests other implementations against the protocol, and new contracts against old ones."""
