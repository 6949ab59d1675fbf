# Each option's default is in the settings.py of the package that uses it.
defaults:
  - run_schema
  - directories
  - _self_
  - embedding: twec
  - encoder: auto
  - model: joint
  - score: change
  # After score, because data=ukwa overrides it with score=paper.
  - data: sotu
  - trainer: default
  - callbacks: null
  - logger: local
  - sweep: null
