# @package _global_
# Two processes on the CPU, to test data parallelism without a GPU.
trainer:
  accelerator: cpu
  devices: 2
