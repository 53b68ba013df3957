# Replaces the model's own scorer: the distance to the nearest normal clip, over the local spacing.
_target_: faultshot.heads.nearest.NearestNeighbour
metric: euclidean # or cosine
density_neighbours: 4 # 0 turns the local-density normalisation off
skip_twins: true
