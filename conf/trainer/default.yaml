# @package _global_
trainer:
  accelerator: auto
