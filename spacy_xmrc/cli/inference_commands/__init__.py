"""Commands that run or export a trained reader."""
