defaults:
  - embed_schema
  - directories
  - _self_
  - embedding: twec
  - score: change
  - data: sotu
