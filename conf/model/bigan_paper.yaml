# The printer paper's BiGAN as published: Table II and its training, on raw windows.
defaults:
  - /model_base/paper_encoder@_here_
  - _self_

name: bigan_paper
stages:
  encoder:
    _target_: faultshot.training.bigan.BiganLearner
    features: 100
    batch_size: 64
    learning_rate: 2e-4
    trained: true # false keeps the initial weights, as a control
    budgets:
      quick: {steps: 50}
      standard: {steps: 600}
      paper: {epochs: 1000}
