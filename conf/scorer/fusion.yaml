# For many healthy recordings: distances on groups of views, fused and judged locally.
_target_: faultshot.heads.fusion.Fusion
groups: # a Mahalanobis distance for each
  - [level, bands, floor, shape, impact_shape, flux, texture, impulsiveness, modulation]
  - [level, floor, flux, modulation]
  - [level, floor]
  - [bands]
nearest: [level, floor, flux, modulation]
minor: [lines]
minor_weight: 0.05
shrinkage: 0.4
order: 2
tail: 0.45
density: 0.5 # 0 turns the local-density normalisation off
