"""What the work runs on."""

import jax


def describe() -> str:
    """For example "cpu", or "8 x NVIDIA H100"."""
    count, kind = jax.device_count(), jax.devices()[0].device_kind
    return kind if count == 1 else f"{count} x {kind}"
