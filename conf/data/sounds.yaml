_target_: faultshot.data.sounds.SoundData
root: null # without one, simulated sounds
machines: null # by default all that are found
truth: null # the folder with the official evaluator's truth files, if they are not under root
sample_rate: null # by default the lowest among the training clips
window: null # in samples; by default the typical training clip, up to 10 s
test_snr_db: null # adds white noise to the test clips, this far below their own power
batch_size: null # by default each trained stage's own
validation: null # the share of healthy data that validates a trained stage; by default its own
