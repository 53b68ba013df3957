# dcae with the changes that help the BiGAN.
defaults:
  - dcae
  - _self_

modified: true
