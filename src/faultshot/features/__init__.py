"""Transforms that need no gradient training, and augmentations."""
