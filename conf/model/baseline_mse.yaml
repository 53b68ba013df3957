# The official DCASE 2023 baseline: an autoencoder per machine on stacked log-mel frames, scored by its error.
name: baseline_mse
task: detection
published: true
clip_seconds: 60 # a clip is scored whole
stages:
  log_mel:
    _target_: faultshot.models.log_mel.log_mel
    _partial_: true # the sample rate comes from the data
    bands: 128
    fft: 1024
    hop: 512
    floor: 2.220446049250313e-16 # -156.5 dB
scorer:
  _target_: faultshot.models.FrameAutoencoder
  score: mse
  batch_size: 256
  learning_rate: 0.001
  validation: 0.1 # of the frames, drawn at random
  budgets:
    quick: {steps: 20}
    standard: {epochs: 100, steps: 5000}
    paper: {epochs: 100}
