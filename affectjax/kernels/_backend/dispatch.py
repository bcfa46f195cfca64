"""The one place where a form is chosen for a device."""

import functools
from collections.abc import Callable
from typing import Any, cast

import flax.linen as nn
import jax
from jaxtyping import Array

Layers = Callable[[Any, Array, bool], Array]
"""``(module, inputs, train)``, for a Linen module that is bound to its variables."""

CORES = "cores"
"""The axis of a mesh that has a device for each core of a CPU."""

_plain_only = jax.make_user_context(default_value=False)


def plain_forms() -> Any:
    """A context in which every device runs the plain forms. It is part of jit's cache key."""
    return _plain_only(True)


def choose(plain: Callable[..., Any], *arrays: Any, **forms: Callable[..., Any]) -> Any:
    """``forms`` go by platform. All are traced, and one is kept when the program is lowered."""
    if _plain_only.value:
        return plain(*arrays)
    if CORES in jax.sharding.get_abstract_mesh().axis_names:  # The device is already known.
        return forms.get("cpu", plain)(*arrays)
    return jax.lax.platform_dependent(*arrays, default=plain, **forms)


def with_cpu_form[F: Callable[..., Any]](cpu: Callable[..., Any]) -> Callable[[F], F]:
    """A decorator for a plain function of arrays."""

    def decorate(plain: F) -> F:
        return cast(F, functools.wraps(plain)(lambda *arrays: choose(plain, *arrays, cpu=cpu)))

    return decorate


def choose_layers(plain: Layers, cpu: Layers, module: nn.Module, inputs: Array, train: bool) -> Any:
    """:func:`choose`, for forms that read a module's variables, and may update them."""
    # Only the plain form makes the variables, and has its layers' outputs to record.
    if module.is_initializing() or module.is_mutable_collection("intermediates"):
        return plain(module, inputs, train)
    unbound, variables = module.unbind()
    rngs = {"dropout": module.make_rng("dropout")} if module.has_rng("dropout") else {}
    mutable = [name for name in variables if module.is_mutable_collection(name)]

    def pure(form: Layers) -> Callable[[Array], Any]:
        apply = nn.apply(form, unbound, mutable=mutable)
        return lambda inputs: apply(variables, inputs, train, rngs=rngs)

    outputs, updates = choose(pure(plain), inputs, cpu=pure(cpu))
    for collection, values in updates.items():
        for name, value in values.items():
            module.put_variable(collection, name, value)
    return outputs
