"""What turns features into decisions: distances, novelty, anomaly scorers and thresholds."""
