# @package _global_
trainer:
  accelerator: cpu
