"""The Hydra entry point and the everyday commands."""
