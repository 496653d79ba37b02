"""Teachers, pseudo-labels, rounds, distillation and the run directory."""
