# Shared by the printer paper's one-shot methods, which each fill in `stages.encoder`.
task: diagnosis
published: true
window: 1620
modified: false # turns on every change below
changes:
  invariance: ${model.modified} # features that do not depend on where a window starts
  metric: ${model.modified} # a metric learned from healthy data
stages:
  invariance:
    _target_: faultshot.features.invariance.StartInvariance
    enabled: ${model.changes.invariance}
  encoder: ???
  metric:
    _target_: faultshot.features.whiten.Whiten
    enabled: ${model.changes.metric}
distance:
  _target_: faultshot.heads.distance.Minkowski
