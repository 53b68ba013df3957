# os_ek with the changes that help the BiGAN.
defaults:
  - os_ek
  - _self_

modified: true
