"""One-shot fault diagnosis and anomalous sound detection, learned from healthy recordings."""
