# Any other argument of Lightning's Trainer is passed on: +trainer.gradient_clip_val=1
accelerator: auto # a CUDA device that works, otherwise the CPU
devices: 1 # more than one trains with DDP
precision: auto # bfloat16 where it is native and suits the model, otherwise float32
checkpoint_seconds: 20 # between the checkpoints that a killed run resumes from
