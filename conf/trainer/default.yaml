accelerator: auto
devices: 1 # more than one trains with DDP
precision: auto # bfloat16 where it is native, otherwise float32
checkpoint_seconds: 20
