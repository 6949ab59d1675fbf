# @package _global_
encoder:
  name: senses
