# @package _global_
# The sound report's system with no pseudo-anomalies, each family, and all.
defaults:
  - override /data: sounds
  - override /model: mobilefacenet_ae

name: augmentations
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      augment: none,noise,mask,warp,all
