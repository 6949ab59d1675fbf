# @package _global_
model:
  name: transformer
  task: joint
  encoder: semshift.models.transformer.TransformerEncoder
  options:
    heads: 4
    layers: 2
