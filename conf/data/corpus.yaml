# @package _global_
data:
  name: corpus
