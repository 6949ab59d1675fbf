# For data=tagged: the sense encoder's fine-tuning options, validated on held-out words and pairs.
defaults:
  - /search
  - _self_

trial:
  prune: true

hydra:
  sweeper:
    n_trials: 10
    sampler:
      n_startup_trials: 5
    params:
      tuning.rate: tag(log, interval(0.0001, 0.002))
      tuning.temperature: tag(log, interval(0.04, 0.2))
      tuning.other_words: tag(log, interval(0.1, 3))
      tuning.swapped: interval(0, 0.3)
