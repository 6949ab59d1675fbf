# @package _global_
embedding:
  name: sw2v
