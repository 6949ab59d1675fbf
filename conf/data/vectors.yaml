# @package _global_
data:
  name: vectors
