"""The HTML report, made from the files of a run."""
