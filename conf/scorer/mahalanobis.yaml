# Replaces the model's own scorer: the distance from the normal clips' mean, under their covariance.
_target_: faultshot.heads.mahalanobis.ShrunkMahalanobis
shrinkage: 0.1
