# The default for diagnosis: what the vibration is like, how a cyclic machine departs from its cycle, and what sticks out.
name: signature
task: diagnosis
published: false
stages:
  encoder:
    _target_: faultshot.parts.stage.Views
    views:
      - _target_: faultshot.parts.stage.Chain
        stages:
          - _target_: faultshot.parts.stage.Views
            views:
              - _target_: faultshot.features.spectrum.SpectrumShape
                frame: 256
                averages: [[1.0, 1.2], [-0.5, 0.55]] # [quiet, weight]: between the impacts, and on them
              - _target_: faultshot.features.spectrum.Texture
              - _target_: faultshot.features.excess.Excess
          - _target_: faultshot.features.unit_spread.UnitSpread
      - _target_: faultshot.parts.stage.Chain # all zeros if the machine has no cycle
        stages:
          - _target_: faultshot.features.harmonics.CycleHarmonics
          - _target_: faultshot.features.cycle_metric.CycleMetric
          - _target_: faultshot.features.unit_spread.UnitSpread
      - _target_: faultshot.features.outliers.Outliers # all zeros in health
distance:
  _target_: faultshot.heads.distance.Minkowski
