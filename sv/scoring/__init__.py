"""Trial scoring, score normalisation, fusion and calibration."""
