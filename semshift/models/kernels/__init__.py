"""Fast LSTM, linear and dropout kernels for training on x86 processors. Other packages use only these names.

The kernels multiply in bfloat16 if the processor supports it, and then support only mixed precision. Otherwise they use
float32.
"""

import numba
import torch

from semshift.models.kernels.autograd import DropoutFunction, LinearFunction, LSTMFunction
from semshift.models.kernels.matmul import PANEL_WIDTH
from semshift.runtime.simd import HAS_AVX2, HAS_BFLOAT16

LSTM_SIZE_MULTIPLE = PANEL_WIDTH // 4  # The four gates must fill whole panels.
apply_lstm, apply_linear, apply_dropout = LSTMFunction.apply, LinearFunction.apply, DropoutFunction.apply


def is_supported(mixed_precision: bool) -> bool:
    """Return whether the kernels run on this processor at the requested precision."""
    return HAS_AVX2 and mixed_precision == HAS_BFLOAT16


def set_thread_count(thread_count: int) -> None:
    """Assign the threads to Numba, and one to PyTorch, because both thread pools spin while idle."""
    numba.set_num_threads(min(thread_count, numba.config.NUMBA_NUM_THREADS))
    torch.set_num_threads(1)
