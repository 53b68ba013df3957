# Noise with the same power in every band.
white_noise:
  _target_: faultshot.features.augment.WhiteNoise
  level: [0, 10] # dB above the clip's mean level
