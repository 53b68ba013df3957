# From one healthy recording up: each view's residual from the nearest healthy states, in expected drifts.
_target_: faultshot.heads.residual.Residual
