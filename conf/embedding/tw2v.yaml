# @package _global_
embedding:
  name: tw2v
