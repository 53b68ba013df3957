"""Fits stages through the cache, runs the Trainer, and calibrates thresholds."""
