# @package _global_
# Accuracy against the number of shots.
defaults:
  - override /model: signature

name: kshot
pictures: false
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: signature,bigan,os_ek
      shots: 1,2,3,5,10,20
