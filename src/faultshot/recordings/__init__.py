"""A file becomes a Recording: gap-free segments of samples, a rate and channel names."""
