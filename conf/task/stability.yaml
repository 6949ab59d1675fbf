# @package _global_
task:
  name: stability
