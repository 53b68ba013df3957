# Writes <out>/logs/<training>/. It needs the package tensorboard.
_target_: pytorch_lightning.loggers.TensorBoardLogger
version: ""
default_hp_metric: false
