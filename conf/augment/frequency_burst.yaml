# Narrow bands of noise that last the whole clip.
frequency_burst:
  _target_: faultshot.features.augment.FrequencyBurst
  level: [6, 18] # dB above the bands that they cover
  width: [0.01, 0.04] # share of the bands
  count: 2
