# The default detector: three views of a clip, and distances over them that are fused and judged locally.
name: fusion
task: detection
published: false
stages:
  encoder:
    _target_: faultshot.features.sound_views.SoundViews
scorer:
  _target_: faultshot.heads.fusion.Fusion
  covariance_views: [[levels], [levels, modulation]] # a Mahalanobis distance for each
  neighbour_views: [levels, modulation] # where a clip's nearest normal clips are sought
  nearest: 1 # the weight of the distance to the nearest clip
  peaks: 0.5 # the weight of spectral lines that the nearest clips lack
  neighbours: 32
  density: 0.5 # 0 turns the local-density normalisation off
  shrinkage: 0.1
  twins: overlapping # `nearest` is more cautious: fewer false alarms, and fewer faults found
distance:
  _target_: faultshot.heads.view_distance.ViewDistance
  weights: {spectrum: 1, levels: 2, modulation: 2}
  level_kept: 0.1
