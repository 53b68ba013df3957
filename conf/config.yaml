defaults:
  - _self_
  - data: signals
  - scenario: combined
  - model: bigan
  - augment: all
  - budget: standard
  - trainer: default
  - logger: wandb

name: run
seed: 0
trials: 20 # draws of the shots
false_alarm_rate: 0.05 # what a detector's threshold is set for
enroll_from: null # a saved monitor whose enrolled recordings are kept
pictures: true
out: null # outputs/<name>-<hash of config, data and source>
