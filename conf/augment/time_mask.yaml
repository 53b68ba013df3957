# Runs of frames set to the clip's mean level.
time_mask:
  _target_: faultshot.features.augment.TimeMask
  width: [0.04, 0.15] # share of the frames
  count: 2
