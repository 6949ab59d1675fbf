# @package _global_
embedding:
  name: dw2v
  dim: 50
