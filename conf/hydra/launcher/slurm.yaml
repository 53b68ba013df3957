# A Slurm job per sweep job. One that runs out of time is requeued, and resumes from its checkpoint.
defaults:
  - submitit_slurm

gpus_per_node: 1
cpus_per_task: 4
mem_gb: 16
timeout_min: 240
max_num_timeout: 20
array_parallelism: 16
