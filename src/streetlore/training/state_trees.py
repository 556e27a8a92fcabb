"""Copying a `State`, and splitting one into JSON and tensors."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from streetlore.core.state import State

# In the JSON, an object with only one of these keys stands for the tensor that its value names.
_TENSOR_KEY = "$tensor"
_ARRAY_KEY = "$array"


def encode_state(node: Any, tensors: dict[str, Tensor], path: str) -> Any:
    """Return `node` as JSON values, and add its arrays to `tensors` under keys below `path`."""
    if isinstance(node, Tensor):
        tensors[path] = node.detach().to("cpu", copy=True)
        return {_TENSOR_KEY: path}
    if isinstance(node, np.ndarray):
        tensors[path] = torch.from_numpy(node.copy())
        return {_ARRAY_KEY: path}
    if isinstance(node, dict):
        return {key: encode_state(child, tensors, f"{path}/{key}") for key, child in node.items()}
    if isinstance(node, list | tuple):
        return [encode_state(child, tensors, f"{path}/{index}") for index, child in enumerate(node)]
    return node


def decode_state(node: Any, tensors: Mapping[str, Tensor]) -> Any:
    """Return the state that `encode_state` split into `node` and `tensors`."""
    if isinstance(node, list):
        return [decode_state(child, tensors) for child in node]
    if not isinstance(node, dict):
        return node
    if _TENSOR_KEY in node:
        return tensors[node[_TENSOR_KEY]]
    if _ARRAY_KEY in node:
        return tensors[node[_ARRAY_KEY]].numpy()
    return {key: decode_state(child, tensors) for key, child in node.items()}


def assign_tensors(destination: State, source: State, device: torch.device) -> State:
    """Copy the nested dict of tensors `source` into `destination` on `device`, and return that.

    A tensor that `destination` has is overwritten in place, because a CUDA graph holds its address.
    """
    for key, child in source.items():
        if isinstance(child, dict):
            assign_tensors(destination.setdefault(key, {}), child, device)
        elif key in destination:
            destination[key].copy_(child)
        else:
            destination[key] = child.clone() if child.device == device else child.to(device)
    return destination
