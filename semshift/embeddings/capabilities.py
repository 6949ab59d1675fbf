"""What an embedding method declares about itself, with `registry.declare_capabilities`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

METHOD_SPECIFIC_OPTIONS = ("start", "mirror", "lam", "tau", "gam", "drift", "bernoulli_rate", "minibatches")


@dataclass(frozen=True)
class EmbeddingCapabilities:
    """The capabilities of an embedding method.

    Attributes:
        description: The method's name in the methods paragraph. By default, `embedding.name`.
        options: Those of `METHOD_SPECIFIC_OPTIONS` that the method reads.
        is_static: Whether all periods have the same vectors, which cannot be ranked.
        is_aligned: Whether all periods are in one space. A method outside the package must align them, because its
            run can be opened without importing it.
        predicts_words: Whether its models have the matrices that predict a word from its context.
        unaligned_method: For a method that maps periods pairwise in analogies, the method that trains its vectors.
        cache_period: A function of the training context and a period index, which trains that period into the cache.
        allows_background_import: Whether PyTorch can be imported in another thread while the method trains, because
            the method imports nothing that PyTorch does.
    """

    description: str | None = None
    options: tuple[str, ...] = ()
    is_static: bool = False
    is_aligned: bool = True
    predicts_words: bool = True
    unaligned_method: str | None = None
    cache_period: Callable[[Any, int], object] | None = None
    allows_background_import: bool = False
