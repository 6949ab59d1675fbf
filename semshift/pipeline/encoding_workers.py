"""Distributes the encoding of occurrences over the devices and nodes of `trainer`.

The main process writes the keys of the uses to a request file. Each process encodes its share of the chunks into the
cache, and the main process then reads every chunk as usual. It encodes any chunk that is missing, so the result does
not depend on the other processes.
"""

import multiprocessing
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np

from semshift.analysis.results import RunResults
from semshift.models.devices import resolve_trainer_settings
from semshift.models.distributed import get_process_rank, is_launched_per_device
from semshift.models.settings import TrainerSettings
from semshift.runtime.resources import get_cpu_count
from semshift.storage.atomic import remove_managed_files, write_atomically
from semshift.storage.run_directory import ENCODING_REQUEST_FILE
from semshift.storage.writers import write_array
from semshift.uses.encoder import Encoder
from semshift.uses.sampling import Uses
from semshift.uses.transformer.encoder import TransformerEncoder, compute_use_keys

POLL_INTERVAL_SECONDS = 0.2


@contextmanager
def distribute_encoding(run: RunResults, trainer: TrainerSettings) -> Iterator[Callable[[Encoder, Uses], None]]:
    """In the main process, yield a function that encodes uses into the cache, together with the other processes."""
    is_distributed = run.settings.encoder.has_sense_encoder and (trainer.devices != 1 or trainer.num_nodes > 1)
    path = run.directory / ENCODING_REQUEST_FILE

    def request_encoding(encoder: Encoder, uses: Uses) -> None:
        if is_distributed and isinstance(encoder, TransformerEncoder):
            keys = np.unique(compute_use_keys(uses))
            with write_atomically(path) as temporary_path:
                write_array(temporary_path, keys)
            encoder.cache_partition(keys, 0, trainer.devices * trainer.num_nodes)

    with ExitStack() as stack:
        stack.callback(remove_managed_files, path)
        if is_distributed:
            trainer = resolve_trainer_settings(trainer)
            stack.enter_context(_spawn_local_workers(run.directory, trainer))
        yield request_encoding


def serve_encoding_requests(run_directory: Path, trainer: TrainerSettings, is_finished: Callable[[], bool]) -> None:
    """In a process that a launcher started, encode its share of each request until `is_finished` returns true."""
    trainer = resolve_trainer_settings(trainer)
    with _spawn_local_workers(run_directory, trainer):
        _poll_requests(run_directory, trainer, get_process_rank(trainer), is_finished)


@contextmanager
def _spawn_local_workers(run_directory: Path, trainer: TrainerSettings) -> Iterator[None]:
    """Start a process for each further device of this node, unless a launcher has."""
    first_rank, device_count = get_process_rank(trainer), 1 if is_launched_per_device(trainer) else trainer.devices
    workers = [
        multiprocessing.get_context("spawn").Process(target=_run_local_worker, args=(run_directory, trainer, rank))
        for rank in range(first_rank + 1, first_rank + device_count)
    ]
    with ExitStack() as stack:
        for worker in workers:
            worker.start()
            stack.callback(worker.join)
            stack.callback(worker.terminate)
        yield


def _run_local_worker(run_directory: Path, trainer: TrainerSettings, rank: int) -> None:
    os.environ["OMP_NUM_THREADS"] = str(max(get_cpu_count() // trainer.devices, 1))
    parent = multiprocessing.parent_process()
    assert parent is not None
    with suppress(KeyboardInterrupt):  # The parent reports it.
        _poll_requests(run_directory, trainer, rank, lambda: not parent.is_alive())


def _poll_requests(run_directory: Path, trainer: TrainerSettings, rank: int, is_finished: Callable[[], bool]) -> None:
    import torch

    if trainer.accelerator == "cuda":
        torch.cuda.set_device(rank % trainer.devices)
    served_keys = keys = np.empty(0)
    while not is_finished():
        with suppress(FileNotFoundError):
            keys = np.load(run_directory / ENCODING_REQUEST_FILE)
        if np.array_equal(keys, served_keys):
            time.sleep(POLL_INTERVAL_SECONDS)
            continue
        encoder, served_keys = RunResults(run_directory).material.sense_encoder, keys
        assert isinstance(encoder, TransformerEncoder)
        encoder.cache_partition(keys, rank, trainer.devices * trainer.num_nodes)
