# A short search for any model. The paper's space limits the latent size to 64, which matters more than any option
# that it searches. This one uses larger latent sizes, searches a one-cycle learning rate, and prunes poor trials.
defaults:
  - /search
  - _self_

model:
  schedule: one_cycle

trial:
  prune: true

hydra:
  sweeper:
    n_trials: 10
    sampler:
      n_startup_trials: 5
    params:
      model.e1: choice(128, 256)
      model.e2: choice(192, 256)
      model.d1: choice(192, 256)
      model.d2: choice(128, 256)
      model.batch_size: choice(32, 64)
      model.rate: tag(log, interval(0.0015, 0.005))
