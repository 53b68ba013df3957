name: quick
steps: null # a number of batches, in place of each model's own
seeds: 2 # of the sensitivity sweep
