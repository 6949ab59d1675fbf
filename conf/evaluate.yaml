defaults:
  - evaluation_schema
  - directories
  - _self_
  - task: gold
  - trainer: default
  - logger: local

# Results are written to the evaluated run, so the job has no output directory.
hydra:
  run:
    dir: .
