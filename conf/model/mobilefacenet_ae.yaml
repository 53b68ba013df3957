# The sound report's system: log-mel, a MobileFaceNet trained on pseudo-anomalies, an autoencoder per machine.
defaults:
  - /scorer/autoencoder@scorer
  - _self_

name: mobilefacenet_ae
task: detection
published: true
pooled: true
stages:
  log_mel:
    _target_: faultshot.models.log_mel.log_mel
    _partial_: true # the sample rate comes from the data
    bands: 128
    fft: 1024
    hop: 512
  encoder:
    _target_: faultshot.models.MobileFaceNetClassifier
    augment: ${augment}
    loss: arcface # or softmax
    margin: 0.5 # ArcFace's, in radians
    scale: 30
    normal_share: 0.5 # of a batch; the rest is shared out between the augmentations
    batch_size: 16 # over all devices; raise it on a GPU
    learning_rate: 0.001 # Adam's, with a warm-up over the first tenth and a cosine decay
    scoring_precision: float32 # bfloat16 is faster where it is native, and rounds the features
    extractor_from: null # a saved monitor whose MobileFaceNet is reused instead of training one
    budgets:
      quick: {steps: 10}
      standard: {steps: 500}
      paper: {epochs: 100}
