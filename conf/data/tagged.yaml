# @package _global_
data:
  name: tagged
encoder:
  name: senses
