# @package _global_
# Any folder of normal sounds, with the best detection method that we have.
defaults:
  - override /data: sounds
  - override /model: fusion

name: detect
