# The default detector: several views of a clip, each scored by its nearest normal clip.
name: fusion
task: detection
published: false
stages:
  encoder:
    _target_: faultshot.features.sound_views.SoundViews
scorer:
  _target_: faultshot.heads.nearest.NearestNeighbour
distance:
  _target_: faultshot.heads.distance.Minkowski
  order: 1
