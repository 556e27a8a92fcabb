"""Loading Hugging Face models by id or from a directory: safetensors only, and no remote code."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError

from streetlore.core.arrays import Pixels
from streetlore.core.errors import InputError
from streetlore.formats.files import compute_file_digest

WEIGHTS_FILENAME = "model.safetensors"
_MAX_CAUSE_LENGTH = 200  # Characters of a library's error message that are quoted.
_FINGERPRINT_LENGTH = 16  # Hexadecimal digits for each file; stored cache keys depend on it.
_UNUSED_WEIGHT_NAMES = ("pooler", "num_batches")  # No output that is read depends on these.


@contextmanager
def guard_model_loading(source: str) -> Iterator[Any]:
    """Yield the `transformers` module, silenced; raise `InputError` if loading `source` fails."""
    import transformers

    library: Any = transformers
    library.logging.set_verbosity_error()
    library.logging.disable_progress_bar()
    try:
        yield library
    except InputError:
        raise
    except (OSError, ValueError, ImportError, RuntimeError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0][:_MAX_CAUSE_LENGTH]
        raise InputError(
            f"{source}: the model cannot be loaded ({cause}). Connect to huggingface.co once, or "
            f"pass a directory with the model's files: config.json, {WEIGHTS_FILENAME} and any "
            "others from its page there."
        ) from None


def fetch_file(source: str, filename: str) -> Path:
    """Return the local path of `filename` of the model `source`, downloading it if necessary."""
    from transformers.utils.hub import cached_file

    is_path = Path(source).is_absolute() or source.startswith((".", "~")) or source.count("/") > 1
    if is_path and not Path(source).is_dir():
        raise InputError(f"{source}: the model directory does not exist. Check the path.")
    with guard_model_loading(source):
        if (path := cached_file(source, filename)) is None:
            raise FileNotFoundError(f"it has no {filename}")
        return Path(path)


def read_config(source: str) -> dict[str, Any]:
    """Return the `config.json` of the model `source`."""
    with guard_model_loading(source):
        return dict(json.loads(fetch_file(source, "config.json").read_bytes()))


def load_model(source: str, auto_class_name: str, device: torch.device) -> tuple[Any, Any]:
    """Load the model `source` with the transformers class `auto_class_name`.

    Returns:
        The model on `device` in evaluation mode, and its image processor.
    """
    with guard_model_loading(source) as transformers:
        model, loading_info = getattr(transformers, auto_class_name).from_pretrained(
            source,
            use_safetensors=True,
            trust_remote_code=False,
            dtype=torch.float32,
            output_loading_info=True,
        )
        processor = transformers.AutoImageProcessor.from_pretrained(source, trust_remote_code=False)
    missing_keys = [
        key
        for key in loading_info["missing_keys"]
        if not any(name in key for name in _UNUSED_WEIGHT_NAMES)
    ]
    if missing_keys:  # The model would run with random values for them.
        raise InputError(
            f"{source}: the model lacks weights that {auto_class_name} needs, such as "
            f"{min(missing_keys)}. Choose another model."
        )
    return model.to(device).eval(), processor


def list_class_names(model: Any) -> list[str]:
    """Return the class names of a transformers `model`, in the order of its logits."""
    return [name for _, name in sorted(model.config.id2label.items())]


def normalize_pixels(
    image: Pixels, mean: Sequence[float], std: Sequence[float], device: torch.device
) -> torch.Tensor:
    """Return a (height, width, 3) `image` as a standardised (1, 3, height, width) batch."""
    inputs = torch.tensor(image, device=device) / 255
    inputs = inputs.sub_(inputs.new_tensor(mean)).div_(inputs.new_tensor(std))
    return inputs[None].permute(0, 3, 1, 2)


def compute_model_fingerprint(source: str) -> str:
    """Return a cache key for `source`: the digests of a directory's files, or else the model id."""
    paths = sorted([*Path(source).glob("*.safetensors"), *Path(source).glob("*.json")])
    digests = [str(compute_file_digest(path))[:_FINGERPRINT_LENGTH] for path in paths]
    return " ".join(digests) or source
