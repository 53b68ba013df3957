defaults:
  - _self_
  - data: signals
  - scenario: combined
  - model: bigan
  - scorer: null # replaces the model's own
  - augment: all
  - budget: standard
  - trainer: default
  - callbacks: none
  - logger: wandb
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

name: run
seed: 0
shots: 1 # training windows of each condition in the closed-set protocol
trials: 20 # draws of the shots
false_alarm_rate: 0.05 # the share of healthy recordings that the threshold lets raise an alarm
monitor: {} # any of the monitor's constants, as in +monitor.span=4
enroll_from: null # a saved monitor whose enrolled recordings are kept
pictures: true # vector also saves them as PDF
out: null # outputs/<name>-<hash of config, data and source>

# Hydra writes nothing of its own into a run's folder: that may belong to another run.
hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${oc.env:FAULTSHOT_SWEEP}/.hydra
    subdir: .
  callbacks:
    sweep:
      _target_: faultshot.cli.train.SweepOpener
  help:
    app_name: faultshot-train
    header: |
      Trains a monitor on healthy recordings, evaluates it, and saves it under out=.

        faultshot-train +experiment=combined                  the printer paper's BiGAN, on a simulated printer
        faultshot-train +experiment=diagnose data.root=DIR    your recordings, one folder per condition
        faultshot-train +experiment=detect data.root=DIR      your sounds
        faultshot-train -m +experiment=combined seed=0,1,2    a sweep
    footer: ""
