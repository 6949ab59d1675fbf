# @package _global_
score:
  name: cosine
