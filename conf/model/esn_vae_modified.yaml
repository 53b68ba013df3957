# esn_vae with the changes that help the BiGAN.
defaults:
  - esn_vae
  - _self_

modified: true
