"""Finds the table in the lines of a text log, and parses it."""
