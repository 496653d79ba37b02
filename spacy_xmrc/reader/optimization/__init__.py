"""Training targets, the loss and one optimizer step."""
