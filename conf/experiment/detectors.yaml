# @package _global_
# Every detection method.
defaults:
  - override /data: sounds
  - override /model: fusion

name: detectors
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: fusion,multires,mobilefacenet_ae,baseline_mse,baseline_mahalanobis
