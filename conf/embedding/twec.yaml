# @package _global_
embedding:
  name: twec
