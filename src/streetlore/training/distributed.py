"""What the ranks of a training exchange under `torchrun`."""

from collections.abc import Sequence

import torch
from torch import distributed, nn

from streetlore.core.devices import translate_peer_errors
from streetlore.core.ranks import get_rank, get_rank_count
from streetlore.core.state import State
from streetlore.training.checkpoint import Checkpoint
from streetlore.training.state_trees import decode_state, encode_state


def broadcast_checkpoint(checkpoint: Checkpoint, network: nn.Module) -> Checkpoint:
    """Return the `checkpoint` of rank 0, and copy its weights into `network`.

    Only rank 0 has the run directory.
    """
    messages = [(checkpoint, network.state_dict())]
    with translate_peer_errors():
        distributed.broadcast_object_list(messages)
    checkpoint, weights = messages[0]
    network.load_state_dict(weights)
    return checkpoint


def gather_states(state: State) -> list[State]:
    """Return the `state` of every rank on rank 0, and an empty list on the others."""
    if get_rank_count() == 1:
        return [state]
    # Encoding moves the tensors to the CPU. They would otherwise arrive on the sender's GPU.
    tensors: dict[str, torch.Tensor] = {}
    host_state = decode_state(encode_state(state, tensors, ""), tensors)
    states = [host_state] * get_rank_count() if get_rank() == 0 else None
    with translate_peer_errors():
        distributed.gather_object(host_state, states, dst=0)
    return states or []


def combine_over_ranks(
    parameters: Sequence[nn.Parameter],
    gradients: Sequence[torch.Tensor | None],
    scalars: Sequence[float],
) -> tuple[Sequence[torch.Tensor | None], Sequence[float]]:
    """Return the means of `gradients` and the sums of `scalars` over all ranks.

    Args:
        parameters: The trainable parameters.
        gradients: One for each parameter; None where this rank's loss does not depend on it.
            The mean is None only if it is None on every rank.
        scalars: Values on which the ranks must agree, such as the time. They are exchanged
            between the hosts, so reading them does not wait for the device.
    """
    if get_rank_count() == 1:
        return gradients, scalars
    has_gradient = [gradient is not None for gradient in gradients]
    host_values = torch.tensor([*has_gradient, *scalars], dtype=torch.float64)
    segments = [
        (torch.zeros_like(parameter) if gradient is None else gradient).flatten()
        for parameter, gradient in zip(parameters, gradients, strict=True)
    ]
    buffer = torch.cat(segments)
    with translate_peer_errors():
        distributed.all_reduce(host_values)
        distributed.all_reduce(buffer)
    means = buffer.div_(get_rank_count()).split([len(segment) for segment in segments])
    sums = host_values.tolist()
    mean_gradients = [
        mean.view(parameter.shape) if rank_count else None
        for mean, parameter, rank_count in zip(means, parameters, sums, strict=False)
    ]
    return mean_gradients, sums[len(parameters) :]
