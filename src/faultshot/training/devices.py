"""Which device and precision a training gets."""

import functools
import warnings

import torch

from faultshot.errors import InputError


@functools.cache
def cuda_problem() -> str | None:
    """Why CUDA cannot be used, if it cannot. A device can be listed and still run no kernel."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            if not torch.cuda.is_available():
                return str(caught[0].message).splitlines()[0] if caught else "there is no CUDA device"
            (torch.ones(2, 2, device="cuda") @ torch.ones(2, 2, device="cuda")).cpu()
        except RuntimeError as error:
            return str(error).splitlines()[0]
    return None


def choose_accelerator(asked: str) -> str:
    """`auto` is a CUDA device that works, or else the CPU."""
    if asked == "mps":
        raise InputError(
            "trainer.accelerator: mps gives batch norm wrong gradients in the layouts used here: choose cpu."
        )
    if asked == "auto":
        return "cpu" if cuda_problem() else "cuda"
    if asked in ("gpu", "cuda"):
        if problem := cuda_problem():
            raise InputError(f"trainer.accelerator: CUDA cannot be used: {problem.rstrip('.')}.")
        return "cuda"
    return asked


def device_name(accelerator: str) -> str:
    return torch.cuda.get_device_name() if accelerator == "cuda" else accelerator


def has_native_bfloat16(accelerator: str) -> bool:
    """Emulated, it is slower than float32."""
    if accelerator == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return accelerator == "cpu" and torch.cpu._is_avx512_bf16_supported()
