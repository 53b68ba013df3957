# The default for diagnosis: the shape of the spectrum and, for a cyclic machine, its departure from the cycle.
name: signature
task: diagnosis
published: false
stages:
  encoder:
    _target_: faultshot.features.signature.Signature
distance:
  _target_: faultshot.heads.distance.Minkowski
  order: 1
