# @package _global_
embedding:
  name: ow2v
