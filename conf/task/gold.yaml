# @package _global_
task:
  name: gold
