# @package _global_
score:
  name: paper
model:
  epochs: 30
  rate: 0.001
  schedule: constant
