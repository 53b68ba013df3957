name: standard
steps: null # a number of batches, in place of each model's own
seeds: 3 # of the sensitivity sweep
