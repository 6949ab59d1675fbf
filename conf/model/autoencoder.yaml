# @package _global_
model:
  name: autoencoder
