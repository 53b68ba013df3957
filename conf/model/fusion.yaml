# The default detector: the views of `signature`, under a scorer that learns from many clips how they vary together.
defaults:
  - /scorer/fusion@scorer
  - _self_

name: fusion
task: detection
published: false
clip_seconds: null # short windows, so that a clip of any length is judged alike
stages:
  encoder:
    _target_: faultshot.features.physical.PhysicalViews
distance:
  _target_: faultshot.heads.change.ChangeDistance
