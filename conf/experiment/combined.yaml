# @package _global_
# The printer paper's scenario of all eight conditions.
defaults:
  - override /model: bigan
  - override /scenario: combined

name: combined
