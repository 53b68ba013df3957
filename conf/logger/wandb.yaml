mode: ${oc.env:WANDB_MODE,offline} # online sends runs to W&B; disabled keeps none
project: ${oc.env:WANDB_PROJECT,faultshot}
entity: ${oc.env:WANDB_ENTITY,null}
tags: [] # beside the task, the model, its variant and the data
