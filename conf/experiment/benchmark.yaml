# @package _global_
# Every diagnosis method on every machine under data.root, on equal windows and shots.
defaults:
  - override /model: signature

name: benchmark
pictures: false
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data.machine: ${machines_in:${data.root},${data.healthy}}
      model: signature,level_alarm,outlier_forest,bigan,bigan_paper,os_ek,os_ek_modified,rf_ek,dcae,dcae_modified,cdbn,cdbn_modified,esn_vae,esn_vae_modified
