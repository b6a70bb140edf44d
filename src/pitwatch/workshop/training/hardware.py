"""Where training runs: the device, its fastest precision, and the other processes of `torchrun`."""

import copy
import ctypes
import os
import platform
from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import Tensor, distributed, nn

from pitwatch.errors import InputError
from pitwatch.images import Image
from pitwatch.parallel import usable_cores

_VALIDATION_WAIT = timedelta(hours=6)  # the others wait while the first process validates
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # glibc's malloc.h


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: torch.dtype
    rank: int = 0
    processes: int = 1

    @property
    def is_first(self) -> bool:
        """Only the first process validates, reports and writes."""
        return self.rank == 0

    @property
    def loaders(self) -> int:
        return min(usable_cores(), 8)

    def autocast(self) -> torch.autocast:
        mixed = self.precision != torch.float32
        return torch.autocast(self.device.type, self.precision if mixed else None, enabled=mixed)

    def copy_of[Module: nn.Module](self, network: Module) -> Module:
        """On the device, and laid out as its convolutions run fastest."""
        return copy.deepcopy(network).to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]

    def from_first[Value](self, value: Value) -> Value:
        """The first process's `value`, in every process."""
        if self.processes == 1:
            return value
        box = [value]
        distributed.broadcast_object_list(box)
        return box[0]

    def __str__(self) -> str:
        precision = str(self.precision).removeprefix("torch.")
        processes = f", {self.processes} processes" if self.processes > 1 else ""
        return f"{self.device.type} in {precision}{processes}"


@contextmanager
def training_hardware() -> Generator[Hardware]:
    if torch.cuda.is_available():
        if int(os.environ.get("LOCAL_WORLD_SIZE", 1)) > (gpus := torch.cuda.device_count()):
            raise InputError(f"Each process needs a GPU of its own. Use --nproc-per-node {gpus}.")
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
        has_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
        precision = torch.bfloat16 if has_bf16 else torch.float16
    else:
        device = torch.device("cpu")
        # Emulated bf16 is slower than float32.
        precision = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
        _keep_freed_memory()
    rank, processes = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    with ExitStack() as stack:
        if processes > 1 and not distributed.is_initialized():  # stages of one job share a group
            backend = "nccl" if device.type == "cuda" else "gloo"
            distributed.init_process_group(backend, timeout=_VALIDATION_WAIT)
            stack.callback(distributed.destroy_process_group)
        yield Hardware(device, precision, rank if processes > 1 else 0, processes)


def _keep_freed_memory() -> None:
    """glibc hands each large tensor back to the kernel, so every step faults it in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def as_input(images: Image, device: torch.device) -> Tensor:
    """(batch, height, width, BGR) bytes as a network's input, channels last in memory."""
    return torch.from_numpy(images).to(device).flip(3).permute(0, 3, 1, 2) / 255
