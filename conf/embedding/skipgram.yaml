# @package _global_
embedding:
  name: skipgram
