# Replaces the model's own scorer: the error of the sound report's autoencoder (its Table 2).
_target_: faultshot.models.FeatureAutoencoder
batch_size: 64
learning_rate: 0.001
budgets:
  quick: {steps: 20}
  standard: {steps: 400}
  paper: {steps: 2000}
