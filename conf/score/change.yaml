# @package _global_
score:
  name: change
