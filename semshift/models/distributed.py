"""Detection of this process's role in a distributed job, from environment variables only.

Clusters set rank variables for every job, so these are used only if the settings request several processes.
"""

import os

from semshift.models.settings import TrainerSettings


def is_launched_per_device(trainer_settings: TrainerSettings) -> bool:
    """Return whether torchrun or srun started one process per device. Otherwise Lightning spawns them."""
    is_multi_process = trainer_settings.devices != 1 or trainer_settings.num_nodes > 1
    return is_multi_process and ("TORCHELASTIC_RUN_ID" in os.environ or _is_slurm_step())


def is_worker_process(trainer_settings: TrainerSettings | None = None) -> bool:
    """Return whether this process only trains and encodes. The main process alone builds embeddings and writes results.

    Args:
        trainer_settings: The job's trainer settings. With None, the job is assumed to span several nodes.
    """
    return get_process_rank(trainer_settings or TrainerSettings(num_nodes=2)) > 0


def get_process_rank(trainer_settings: TrainerSettings) -> int:
    """Return this process's index among all devices, or that of its node's first device if it spawns the others."""
    if is_launched_per_device(trainer_settings):
        return int(os.environ.get("SLURM_PROCID" if _is_slurm_step() else "RANK", 0))
    node_rank = int(os.environ.get("NODE_RANK", 0)) if trainer_settings.num_nodes > 1 else 0
    return node_rank * max(trainer_settings.devices, 1)


def _is_slurm_step() -> bool:
    return int(os.environ.get("SLURM_STEP_NUM_TASKS", 1)) > 1
