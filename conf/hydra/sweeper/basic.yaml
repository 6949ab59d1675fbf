# Hydra's basic sweeper, except that its multirun.yaml never overwrites a user's file.
_target_: hydra_plugins.semshift_sweeper.GridSweeper
max_batch_size: null
params: null
