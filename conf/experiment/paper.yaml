# @package _global_
# The printer paper as published: none of our changes.
defaults:
  - override /budget: paper

name: paper
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      scenario: combined,belt,joint_bearing
      model: bigan_paper,os_ek,rf_ek,dcae,cdbn,esn_vae
