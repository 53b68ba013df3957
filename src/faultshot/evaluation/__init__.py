"""Trial protocols and metrics."""
