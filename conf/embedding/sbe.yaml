# @package _global_
embedding:
  name: sbe
  window: 2
