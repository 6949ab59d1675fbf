# @package _global_
embedding:
  name: gw2v
