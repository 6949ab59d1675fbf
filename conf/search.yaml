# @package _global_
# The base config of all sweeps in sweeps/.
defaults:
  - override /hydra/sweeper: optuna
  - _self_

trial:
  study: null
  number: null
  prune: false

hydra:
  sweep:
    # No timestamp, so that repeating the command resumes the study.
    dir: outputs/sweeps
    subdir: ${trial.study}/trial-${trial.number}
  sweeper:
    _target_: hydra_plugins.semshift_sweeper.StudySweeper
    n_trials: 25
    n_jobs: 1
    sampler:
      seed: ${seed}
