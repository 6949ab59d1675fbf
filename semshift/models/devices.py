"""Resolution of the trainer settings to the devices and precision that are available."""

from dataclasses import replace

from semshift.errors import require
from semshift.models.settings import TrainerSettings


def require_devices(trainer_settings: TrainerSettings) -> None:
    """Fail before embedding training if a requested GPU is missing. Import torch only if one is requested."""
    if _is_gpu_requested(trainer_settings):
        resolve_trainer_settings(trainer_settings)


def resolve_trainer_settings(trainer_settings: TrainerSettings) -> TrainerSettings:
    """Replace automatic settings with concrete values. An unavailable explicit value raises, with no fallback."""
    import torch

    from semshift.runtime.simd import HAS_BFLOAT16

    gpu_counts = {"cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0}
    gpu_counts["mps"] = int(torch.backends.mps.is_available())
    accelerator = trainer_settings.accelerator
    if accelerator == "auto":
        # MPS is never selected automatically: its LSTM gradients are reported to be wrong for some inputs.
        accelerator = "cuda" if gpu_counts["cuda"] or _is_gpu_requested(trainer_settings) else "cpu"
    elif accelerator == "gpu":
        accelerator = "mps" if gpu_counts["mps"] else "cuda"

    device_count = max(trainer_settings.devices, 1)
    if accelerator != "cpu":
        available_count = gpu_counts[accelerator]
        requested_options = (
            f"trainer.accelerator={trainer_settings.accelerator} with trainer.devices={trainer_settings.devices}"
        )
        require(
            available_count >= device_count,
            f"{requested_options} needs {device_count} GPU{'s' * (device_count > 1)}, "
            f"and PyTorch {torch.__version__} finds {available_count}. "
            "Check the driver and the job's allocation, or use trainer=cpu.",
        )
        device_count = available_count if trainer_settings.devices == -1 else device_count

    precision = trainer_settings.precision
    if precision == "auto":
        # Only the CPU kernels multiply in bfloat16: under autocast, cuDNN's LSTM uses float16 without a scaler.
        precision = "bf16-mixed" if accelerator == "cpu" and HAS_BFLOAT16 else "32-true"
    require(
        precision != "16-mixed" or accelerator != "cpu",
        "trainer.precision=16-mixed needs a GPU, and this job trains on the CPU. Use bf16-mixed or 32-true.",
    )
    return replace(trainer_settings, accelerator=accelerator, devices=device_count, precision=precision)


def describe_devices(trainer_settings: TrainerSettings) -> str:
    """Format the device, process count and precision of resolved settings for the log."""
    import torch

    device_names = {"cpu": "the CPU", "mps": "Apple's GPU (MPS)"}
    device_name = device_names.get(trainer_settings.accelerator) or f"{torch.cuda.get_device_name()} (CUDA)"
    process_count = trainer_settings.devices * trainer_settings.num_nodes
    process_label = f", {process_count} processes" * (process_count > 1)
    return f"Device: {device_name}{process_label}. Precision: {trainer_settings.precision}."


def _is_gpu_requested(trainer_settings: TrainerSettings) -> bool:
    return trainer_settings.accelerator != "cpu" and (
        trainer_settings.accelerator != "auto" or trainer_settings.devices == -1
    )
