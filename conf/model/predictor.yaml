# @package _global_
model:
  name: predictor
