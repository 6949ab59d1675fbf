# @package _global_
encoder:
  name: compass
