# @package _global_
# Any folder of recordings, with the best diagnosis method that we have.
defaults:
  - override /model: signature

name: diagnose
