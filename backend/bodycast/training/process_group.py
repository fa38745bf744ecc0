"""The process group that `torchrun` started, or this process alone."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, distributed

from ..networks.devices import choose_device


@dataclass(frozen=True)
class ProcessGroup:
    device: torch.device
    rank: int = 0
    size: int = 1
    local_size: int = 1  # on this machine

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def share(self, text: str) -> str:
        """Broadcast the leader's text."""
        if self.size == 1:
            return text
        content = torch.tensor(list(text.encode()), dtype=torch.uint8, device=self.device)
        length = torch.tensor(len(content), device=self.device)
        distributed.broadcast(length, 0)
        content = content if self.leads else content.new_empty(int(length))
        distributed.broadcast(content, 0)
        return content.cpu().numpy().tobytes().decode()

    def average_gradients(self, weights: Iterable[Tensor]) -> None:
        """Give every process the mean gradient of each weight that any of them has one for.

        They may differ in that: a batch of close-ups teaches the parser alone.
        """
        if self.size == 1:
            return
        weights = list(weights)
        takers = torch.tensor([float(each.grad is not None) for each in weights]).to(self.device)
        own = [torch.zeros_like(each) if each.grad is None else each.grad for each in weights]
        flat = torch.cat([takers, *(each.flatten() for each in own)]) / self.size
        distributed.all_reduce(flat)
        takers, *means = flat.split([len(weights), *(each.numel() for each in weights)])
        for weight, gradient, mean, used in zip(weights, own, means, takers.tolist(), strict=True):
            weight.grad = gradient.copy_(mean.view_as(gradient)) if used else None


@contextmanager
def joined(device_name: str) -> Iterator[ProcessGroup]:
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield ProcessGroup(choose_device(device_name))
        return
    if device_name in ("auto", "cuda") and torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))  # the choice tries a kernel on it
    device = choose_device(device_name)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        local_size = int(os.environ["LOCAL_WORLD_SIZE"])
        yield ProcessGroup(
            device, distributed.get_rank(), distributed.get_world_size(), local_size
        )
        # One that exits straight after an exchange can abort, and torchrun then ends the leader.
        distributed.barrier()
    finally:
        distributed.destroy_process_group()
