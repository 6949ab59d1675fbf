# @package _global_
task:
  name: baselines
