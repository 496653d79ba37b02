"""Process groups, sharded prediction, and the files that make a job resumable."""
