# Noise whose power falls as 1/f.
pink_noise:
  _target_: faultshot.features.augment.PinkNoise
  level: [0, 10] # dB above the clip's mean level
