defaults:
  - override hydra/job_logging: none
  - _self_

hydra:
  # Each run's settings.yaml replaces .hydra/, which resuming would overwrite.
  output_subdir: null
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S}
  sweep:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S}
  hydra_logging:
    # Libraries log only warnings. Hydra still lists the jobs that it starts.
    root:
      level: WARNING
    loggers:
      hydra:
        level: INFO
