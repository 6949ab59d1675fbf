defaults:
  - inspect_schema
  - directories
  - _self_
  - data: sotu

# The job writes only to the cache.
hydra:
  run:
    dir: .
  sweep:
    dir: .
