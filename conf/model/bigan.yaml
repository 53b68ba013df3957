# The printer paper's BiGAN with our changes. Each is a switch: model.changes.NAME=false.
defaults:
  - bigan_paper
  - _self_

name: bigan
modified: true
changes:
  balance: ${model.modified} # the discriminator rests while it is winning
  departures: ${model.modified} # made-up departures are added to the healthy windows
  distances: ${model.modified} # the encoder must keep the distances between windows
  schedule: ${model.modified} # a higher learning rate that falls to zero
stages:
  encoder:
    balance: ${model.changes.balance}
    departures: ${model.changes.departures}
    distances: ${model.changes.distances}
    schedule: ${model.changes.schedule}
