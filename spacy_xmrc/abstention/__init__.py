"""Whether a reader answers: its policy, the calibration, and how both are fitted."""
