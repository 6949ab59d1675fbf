"""Trains the sense encoder, and converts the Lightning checkpoint to the file that `encoder.model` loads."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning.callbacks import LambdaCallback

from semshift.errors import DivergenceError, SemshiftError, require
from semshift.models.checkpoints import read_checkpoint
from semshift.models.history import HistoryCallback, Pruner, has_diverged
from semshift.models.settings import TrainerSettings
from semshift.models.training import build_trainer, isolate_lightning_state, run_trainer
from semshift.runtime.progress import log_info
from semshift.runtime.resources import get_cpu_count
from semshift.storage.cache import Cache
from semshift.uses.calibration import Calibration
from semshift.uses.finetuning.base import EncoderDataModule, EncoderModule
from semshift.uses.finetuning.contrastive import ContrastiveModule
from semshift.uses.finetuning.contrastive_data import ContrastiveDataModule
from semshift.uses.finetuning.dataset import SenseDataset
from semshift.uses.finetuning.distillation import DistillationModule
from semshift.uses.finetuning.distillation_data import DistillationDataModule
from semshift.uses.finetuning.settings import TuningSettings
from semshift.uses.finetuning.teacher_outputs import cache_teacher_outputs
from semshift.uses.finetuning.text_corpus import TextCorpus, collect_training_texts, sample_passages
from semshift.uses.settings import EncoderSettings
from semshift.uses.transformer.checkpoint import EncoderCheckpoint, find_checkpoint
from semshift.uses.transformer.network import load_network

Training = tuple[EncoderModule, EncoderDataModule]


def prepare_finetuning(
    dataset: SenseDataset, encoder: EncoderSettings, settings: TuningSettings, seed: int
) -> Training:
    """Return the modules that train adapters and heads on the labels of `dataset`."""
    network = load_network(encoder)
    data = ContrastiveDataModule(dataset, network.tokenizer, settings, encoder.reach, seed)
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        if network.name_head:
            network.name_head.requires_grad_(False)  # The labels have no names.
        network.add_adapters(settings.rank, settings.frozen_layers)
        network.add_heads(settings.dim, data.has_pos)
        return ContrastiveModule(network, dataset.validation, settings, len(data.category_indices)), data


def prepare_distillation(
    dataset: SenseDataset,
    texts: list[str],
    encoder: EncoderSettings,
    settings: TuningSettings,
    seed: int,
    trainer_settings: TrainerSettings,
    cache: Cache,
) -> Training:
    """Return the modules that train all layers to imitate `settings.teacher`, on `texts` and those of `dataset`."""
    teacher_path = find_checkpoint(settings.teacher)
    if teacher_path is None:
        raise SemshiftError(
            f"tuning.teacher={settings.teacher} is not `teacher` or the run directory of a fine-tuned encoder."
        )
    teacher, network = EncoderCheckpoint.load(teacher_path), load_network(encoder)
    dim, has_pos_head = len(teacher.tensors["head.weight"]), "pos_head.weight" in teacher.tensors
    if network.head and network.head.out_features != dim:
        network.head = None
    network.pos_head = network.pos_head if has_pos_head else None
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        network.add_heads(dim, has_pos_head, has_name_head=True)
    network.unfreeze_layers()
    # Without validation pairs, the teacher's calibration is the best estimate.
    network.checkpoint.calibration = teacher.calibration
    texts = [*texts, *collect_training_texts(dataset)]
    if settings.sample < 1:
        texts = sample_passages(texts, settings.sample, seed)
    corpus = TextCorpus(texts, dataset.excluded_words, settings.frequent)
    log_info(f"Distilling on {len(corpus):,} words.")
    outputs_path = cache_teacher_outputs(corpus, EncoderSettings(model=settings.teacher), trainer_settings, cache)
    validation = dataset.validation
    data = DistillationDataModule(corpus, outputs_path, validation, network.tokenizer, settings, encoder.reach, seed)
    return DistillationModule(network, validation, settings), data


def fit_encoder(
    training: Training,
    trainer_settings: TrainerSettings,
    checkpoint_path: Path,
    loggers: list[Any],
    pruner: Pruner | None,
    callbacks: dict[str, Any],
) -> None:
    """Train, or resume from `checkpoint_path`. The result is at that path, since other processes may train."""
    module, data = training
    require(not module.network.tokenizer.mark_ids, "A model with marks cannot be fine-tuned. Add 'encoder.marks=[]'.")
    default_callbacks = {
        "_history": HistoryCallback("Tuning the encoder", pruner, update_per_step=True),
        "_threads": LambdaCallback(setup=_set_thread_count),
    }
    flags = {"use_distributed_sampler": False} | ({} if module.validation.uses else {"limit_val_batches": 0})
    trainer_settings = replace(trainer_settings, flags=trainer_settings.flags | flags)
    with isolate_lightning_state():
        epochs = module.settings.epochs
        trainer = build_trainer(trainer_settings, epochs, checkpoint_path, default_callbacks | callbacks, loggers)
        run_trainer(trainer, module, data, checkpoint_path)


def _set_thread_count(trainer: Any, module: EncoderModule, stage: str) -> None:
    torch.set_num_threads(max(1, get_cpu_count() // trainer.num_devices))


def load_trained_encoder(
    initial: EncoderCheckpoint, checkpoint_path: Path
) -> tuple[EncoderCheckpoint, list[dict[str, float]]]:
    """Return `initial` with the weights and calibration of a Lightning checkpoint, and the training history."""
    saved = read_checkpoint(checkpoint_path)
    if has_diverged(last_row := saved["history"][-1]):
        raise DivergenceError(f"The loss is not finite at epoch {last_row['epoch']}. Lower tuning.rate.")
    tensors = {
        name.removeprefix("network."): tensor.numpy()
        for name, tensor in saved["state_dict"].items()
        if name.startswith("network.")
    }
    calibration = saved["calibration"] and Calibration(*saved["calibration"])
    return replace(initial, tensors=initial.tensors | tensors, calibration=calibration), saved["history"]
