# The printer paper's BiGAN as published: Table II and its training, on raw windows.
defaults:
  - /model_base/paper_encoder@_here_
  - _self_

name: bigan_paper
stages:
  encoder:
    _target_: faultshot.models.BiGAN
    features: 100
    adversarial_weight: 1.0
    reconstruction: false
    bounded_codes: false
    instance_noise: 1.0 # in standard deviations of the signal
    code_noise: 0.3
    schedule: false
    learning_rate: 2e-4
    batch_size: 64
    validation: 0.0 # the paper trains on all of D_health
    trained: true # false keeps the initial weights, as a control
    budgets:
      quick: {steps: 50}
      standard: {steps: 2500}
      paper: {epochs: 1000}
