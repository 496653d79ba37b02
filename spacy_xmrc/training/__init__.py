"""The training config, the epoch loop, model selection and export."""
