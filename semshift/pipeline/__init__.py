"""The jobs that build a run, the runner that executes their stages, and one module for each stage."""
