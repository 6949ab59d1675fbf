# @package _global_
embedding:
  name: separate
