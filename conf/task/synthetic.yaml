# @package _global_
task:
  name: synthetic
