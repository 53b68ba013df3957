# One-shot diagnosis on the printer paper's 306 expert features, unscaled.
defaults:
  - /model_base/paper_encoder@_here_
  - _self_

name: os_ek
stages:
  encoder:
    _target_: faultshot.features.expert.ExpertFeatures
