# The default for diagnosis: physical views, each judged by its residual from the nearest healthy states.
name: signature
task: diagnosis
published: false
stages:
  encoder:
    _target_: faultshot.features.physical.PhysicalViews
scorer:
  _target_: faultshot.heads.residual.Residual
distance:
  _target_: faultshot.heads.change.ChangeDistance
