"""Training data augmentation: unanswerable variants of questions, and cropped passages."""
