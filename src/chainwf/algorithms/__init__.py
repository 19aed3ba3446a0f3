"""Procedures, written against the protocols of `plan`, so that each runs on any engine."""
