_target_: faultshot.data.signals.SignalData
root: null # without one, the simulated printer
machine: null # a folder under root, where that holds several machines
healthy: null # the healthy condition, if it is not named healthy, normal or H
channels: null
sensor: null # for a log that interleaves several
rate: null # of files that have no clock
sample_rate: null # by default the lowest among the training recordings
window: null # in samples; by default the model's own, or chosen from the healthy recordings
step: null # between windows; by default 1/162 of a window, or more for long recordings
fold: 0 # which recording is held out, counted back from the last
test_snr_db: null # adds white noise to the test recordings, this far below their own power
health_fraction: 1.0
health_sampling: windows # or contiguous
batch_size: null # by default each trained stage's own
validation: null # the share of healthy data that validates a trained stage; by default its own
