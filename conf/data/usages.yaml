# @package _global_
data:
  name: usages
