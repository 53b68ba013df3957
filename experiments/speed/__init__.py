"""The benchmark's cases, one module per area, each with a `cases()` generator."""
