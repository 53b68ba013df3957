# A rival in the printer paper: stacked convolutional RBMs, trained by contrastive divergence.
defaults:
  - /model_base/paper_encoder@_here_
  - _self_

name: cdbn
stages:
  encoder:
    _target_: faultshot.models.CDBN
    filters: [16, 32, 100] # a layer each; the last is the number of features
    keep_positions: ${model.changes.invariance} # only then does a place in the window mean something
    kernel: 9
    pool: 4
    activity: 0.1 # how often a pooling unit should be on
    sparsity_weight: 1.0
    batch_size: 32
    learning_rate: 3e-3
    budgets: # for each layer
      quick: {steps: 50}
      standard: {steps: 700}
      paper: {epochs: 100}
