name: paper
steps: null # a number of batches, in place of each model's own
seeds: 20 # of the sensitivity sweep
