# @package _global_
# The printer paper's scenario of healthy and four loose joints.
defaults:
  - override /model: bigan
  - override /scenario: joint_bearing

name: joint_bearing
