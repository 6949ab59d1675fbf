# @package _global_
task:
  name: heldout
