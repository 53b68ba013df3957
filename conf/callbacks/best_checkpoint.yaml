# The method keeps the best weights, in place of the last.
best_checkpoint:
  _target_: pytorch_lightning.callbacks.ModelCheckpoint
  monitor: val/loss
  filename: best
