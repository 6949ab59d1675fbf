# @package _global_
task:
  name: analogy
