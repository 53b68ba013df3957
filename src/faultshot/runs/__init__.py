"""One job, from its validated settings to its folder of results."""
