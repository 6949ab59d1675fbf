# @package _global_
model:
  name: joint
