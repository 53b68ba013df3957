# A rival in the printer paper: stacked denoising convolutional autoencoders, trained layer by layer.
defaults:
  - /model_base/paper_encoder@_here_
  - _self_

name: dcae
stages:
  encoder:
    _target_: faultshot.models.DCAE
    filters: [16, 32, 100] # a layer each; the last is the number of features
    keep_positions: ${model.changes.invariance} # only then does a place in the window mean something
    kernel: 9
    pool: 4
    masking: 0.2
    batch_size: 32
    learning_rate: 3e-3
    budgets: # for each layer
      quick: {steps: 50}
      standard: {steps: 1000}
      paper: {epochs: 100}
