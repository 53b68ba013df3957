# A rival in the printer paper: a variational autoencoder on each window's echo state network readout.
defaults:
  - /model_base/paper_encoder@_here_
  - _self_

name: esn_vae
stages:
  encoder:
    _target_: faultshot.models.ESNVAE
    units: 48
    leak: 0.3
    spectral_radius: 1.25
    ridge: 0.01
    input_scale: 0.25
    hidden: 256
    features: 100
    decoder_spread: 0.1
    batch_size: 64
    learning_rate: 1e-3
    budgets:
      quick: {steps: 20}
      standard: {steps: 2000}
      paper: {epochs: 1000}
