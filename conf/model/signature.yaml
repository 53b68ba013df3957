# The default for diagnosis: what the vibration is like and, for a cyclic machine, how it departs from its cycle.
name: signature
task: diagnosis
published: false
stages:
  encoder:
    _target_: faultshot.features.signature.Signature
    vibration:
      _target_: faultshot.parts.stage.Views
      views:
        - _target_: faultshot.features.spectrum.SpectrumShape
          frame: 128
        - _target_: faultshot.features.spectrum.SpectrumShape
          frame: 256
          quiet: 1
          weight: 0.8
        - _target_: faultshot.features.spectrum.Texture
    cycle:
      _target_: faultshot.features.harmonics.CycleHarmonics
distance:
  _target_: faultshot.heads.joint_distance.JointDistance
