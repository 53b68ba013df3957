# @package _global_
# The default and the printer paper's methods by scenario, as published and with our changes.
defaults:
  - override /model: signature

name: methods
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      scenario: combined,belt,joint_bearing
      model: signature,bigan,bigan_paper,os_ek,os_ek_modified,rf_ek,dcae,dcae_modified,cdbn,cdbn_modified,esn_vae,esn_vae_modified
