defaults:
  - band_mask
  - time_mask
