mode: offline # online sends runs to W&B; disabled keeps none
project: faultshot
entity: null
