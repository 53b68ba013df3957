# @package _global_
# Accuracy against white noise that is added to the test recordings alone.
defaults:
  - override /model: signature

name: noise
pictures: false
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: signature,bigan,os_ek
      data.test_snr_db: 40,30,20,10,0,-10
