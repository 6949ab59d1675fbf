"""The embedding methods and seeds that a task compares."""

from collections.abc import Iterator
from dataclasses import asdict

from semshift.config import Settings, build_config_layers, validate_config
from semshift.embeddings.settings import EmbeddingSettings
from semshift.evaluation.result import EvaluationJob


def iterate_embedding_variants(job: EvaluationJob, **fixed_options: str) -> Iterator[tuple[EmbeddingSettings, int]]:
    """Yield the settings and seed of each embedding variant.

    In increasing precedence, a method has the run's options, its preset, `fixed_options` and `task.embedding`.
    """
    run_embedding = job.run.settings.embedding
    variants = []
    for method_name in job.task.embeddings or [run_embedding.name]:
        method_layers = [] if method_name == run_embedding.name else build_config_layers(embedding=method_name)
        overrides = {"embedding": fixed_options | (job.task.embedding or {})}
        variants.append(
            validate_config(Settings, {"embedding": asdict(run_embedding)}, *method_layers, overrides).embedding
        )
    return ((settings, seed) for settings in variants for seed in job.seeds)
