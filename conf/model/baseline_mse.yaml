# The official DCASE 2023 baseline: an autoencoder per machine on stacked log-mel frames, scored by its error.
name: baseline_mse
task: detection
published: true
stages:
  log_mel:
    _target_: faultshot.training.log_mel.LogMelLearner
    bands: 128
    fft: 1024
    hop: 512
scorer:
  _target_: faultshot.training.autoencoder_scorer.BaselineLearner
  score: mse
  network:
    batch_size: 256
    learning_rate: 0.001
    budgets:
      quick: {steps: 20}
      standard: {epochs: 100, steps: 5000}
      paper: {epochs: 100}
