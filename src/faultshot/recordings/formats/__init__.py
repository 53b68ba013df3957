"""One adapter for each file format. `registry` finds the one for a file, and imports it only then."""
