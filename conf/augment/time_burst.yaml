# Short bursts of noise across all bands.
time_burst:
  _target_: faultshot.features.augment.TimeBurst
  level: [6, 18] # dB above the frames that they cover
  width: [0.005, 0.04] # share of the frames
  count: 3
