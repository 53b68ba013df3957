_target_: faultshot.data.sounds.SoundData
root: null # without one, simulated sounds
machines: null # by default all that are found
truth: null # the folder with the official evaluator's truth files, if they are not under root
sample_rate: null # by default the lowest among the training clips
window: null # in samples; by default the typical training clip, up to 10 s
