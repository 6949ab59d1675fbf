# @package _global_
defaults:
  - override /score: paper

data:
  name: ukwa
