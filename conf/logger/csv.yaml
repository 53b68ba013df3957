# Writes <out>/logs/<training>/metrics.csv.
_target_: pytorch_lightning.loggers.CSVLogger
version: ""
