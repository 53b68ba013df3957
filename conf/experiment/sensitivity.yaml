# @package _global_
# Accuracy against the size of D_health (the printer paper's Fig. 7).
defaults:
  - override /model: bigan

name: sensitivity
pictures: false
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data.health_fraction: 0.1,0.2,0.3,0.4,0.5,0.6,0.7,0.8,0.9,1.0
      seed: range(${budget.seeds})
