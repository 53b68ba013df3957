defaults:
  - white_noise
  - pink_noise
  - time_burst
  - frequency_burst
