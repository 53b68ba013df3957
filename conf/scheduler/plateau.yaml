# @package model.stages.encoder.scheduler
_target_: torch.optim.lr_scheduler.ReduceLROnPlateau
_partial_: true
factor: 0.5
patience: 2 # validations
