"""What all trained models share: the estimator, recipes, calibration and readouts."""
