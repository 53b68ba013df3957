"""Plain implementations: the yardstick for speed, and the reference for tests."""
