# The usual scikit-learn recipe: a local outlier factor for alarms, and a forest for names. It saves no monitor.
name: outlier_forest
task: diagnosis
stages:
  encoder:
    _target_: faultshot.features.plain_statistics.BandStatistics
    bands: 32
classifier:
  _target_: faultshot.training.simple_rivals.OutlierForest
  neighbours: 20
  trees: 100
  windows: 24 # of each recording: many more would overlap, and each would be its own nearest neighbour
