# A random forest on the printer paper's expert features. It trains on every condition, so it is not one-shot.
name: rf_ek
task: diagnosis
published: true
window: 1620
stages:
  encoder:
    _target_: faultshot.features.expert.ExpertFeatures
classifier:
  _target_: faultshot.training.forest.RandomForest
  max_features: [sqrt, log2, 35] # with min_samples_leaf, the grid that out-of-bag error chooses from
  min_samples_leaf: [1, 5]
  budgets:
    quick: {trees: 30, windows: 1000}
    standard: {trees: 80, windows: 6000}
    paper: {trees: 200} # all of the training windows
