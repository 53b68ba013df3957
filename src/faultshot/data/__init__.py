"""LightningDataModules: simulated machines, folders of recordings and DCASE."""
