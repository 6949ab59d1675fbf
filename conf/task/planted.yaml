# @package _global_
task:
  name: planted
