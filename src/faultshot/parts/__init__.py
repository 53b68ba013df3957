"""What every method is made of: savable parts, and the examples they are fitted on."""
