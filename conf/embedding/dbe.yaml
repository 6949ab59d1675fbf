# @package _global_
embedding:
  name: dbe
  window: 2
