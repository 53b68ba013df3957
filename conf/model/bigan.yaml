# The printer paper's BiGAN with our changes. Each is a switch: model.changes.NAME=false.
defaults:
  - bigan_paper
  - _self_

name: bigan
modified: true
changes:
  balance: ${model.modified} # the discriminator rests while it is winning
  departures: ${model.modified} # the encoder learns to measure made-up departures from healthy
  linear_start: ${model.modified} # the encoder starts out nearly linear
  schedule: ${model.modified} # a higher learning rate that falls to zero
stages:
  encoder:
    balance: ${model.changes.balance}
    departures: ${model.changes.departures}
    linear_start: ${model.changes.linear_start}
    schedule: ${model.changes.schedule}
