# The official DCASE 2023 baseline with its selective Mahalanobis score. The network is baseline_mse's.
defaults:
  - baseline_mse
  - _self_

name: baseline_mahalanobis
scorer:
  score: mahalanobis
