# The printer paper's BiGAN with our changes. Each is a switch: model.changes.NAME=false.
defaults:
  - bigan_paper
  - _self_

name: bigan
modified: true
changes:
  pseudo_anomalies: ${model.modified} # the encoder learns to measure random curves added to healthy windows
  reconstruction: ${model.modified} # the generator learns to invert the encoder
  linear_start: ${model.modified} # the encoder starts out nearly linear
  schedule: ${model.modified} # a higher learning rate that falls to zero
stages:
  encoder:
    pseudo_anomalies: ${model.changes.pseudo_anomalies}
    reconstruction: ${model.changes.reconstruction}
    linear_start: ${model.changes.linear_start}
    schedule: ${model.changes.schedule}
    validation: 0.1
    budgets:
      standard: {steps: 600}
