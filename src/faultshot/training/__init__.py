"""The LightningModules, and the fitting and caching of stages."""
