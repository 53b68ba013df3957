"""Figures, HTML reports and W&B."""
