"""Scripts that regenerate each table in the docs. Run them as `python -m experiments.NAME`."""
