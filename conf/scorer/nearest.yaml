# Replaces the model's own scorer: the distance to the nearest normal clip.
_target_: faultshot.heads.nearest.NearestNeighbour
metric: euclidean # or cosine
density_neighbours: 0 # 4 or so helps under a domain shift, and harms where some normal clips are odd
skip_twins: true
