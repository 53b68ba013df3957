# cdbn with the changes that help the BiGAN.
defaults:
  - cdbn
  - _self_

modified: true
