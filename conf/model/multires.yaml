# The best published recipe that trains from scratch: a multi-resolution network learns machines and their
# attributes with sub-cluster AdaCos and mixup; the score is a density-normalised cosine distance.
name: multires
task: detection
published: true
pooled: true
stages:
  encoder:
    _target_: faultshot.models.MultiResolutionClassifier
    ffts: [256, 1024, 4096]
    sub_clusters: 16
    mixup: 0.5 # the share of clips that are mixed with another
    batch_size: 32
    learning_rate: 0.001
    trained: true # false is the untrained control
    budgets:
      quick: {steps: 4}
      standard: {steps: 130}
      paper: {epochs: 16}
scorer:
  _target_: faultshot.heads.nearest.NearestNeighbour
  metric: cosine
  density_neighbours: 16
  skip_twins: false # as published
