# The printer paper's BiGAN with our changes. Each is a switch: model.changes.NAME=false.
defaults:
  - bigan_paper
  - _self_

name: bigan
modified: true
