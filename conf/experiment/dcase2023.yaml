# @package _global_
# The sound report's system.
defaults:
  - override /data: sounds
  - override /model: mobilefacenet_ae

name: dcase2023
