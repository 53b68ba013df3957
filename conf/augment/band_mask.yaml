# Runs of bands set to the clip's mean level.
band_mask:
  _target_: faultshot.features.augment.BandMask
  width: [0.04, 0.15] # share of the bands
  count: 2
