"""Columns of any format become a Source: which is the clock, which are channels, and where the gaps are."""
