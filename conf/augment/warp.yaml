# Spectral lines around one band, bent up and down in time.
warp:
  _target_: faultshot.features.augment.Warp
  bend: [0.05, 0.12] # the largest shift, as a share of the bands
  reach: [0.15, 0.3] # how far around that band lines bend
