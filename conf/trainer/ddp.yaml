# @package _global_
# All GPUs, unless trainer.devices is set.
trainer:
  accelerator: gpu
  devices: -1
