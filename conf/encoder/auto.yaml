# @package _global_
encoder:
  name: auto
