# @package _global_
# The printer paper's scenario of healthy and three slack belts.
defaults:
  - override /model: bigan
  - override /scenario: belt

name: belt
