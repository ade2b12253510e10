"""Encodes an algorithm as the `settings` record of a kernel."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from blocks.configuration.algorithm import Algorithm
from blocks.configuration.formulas.features import FORMULA_ROLES
from blocks.configuration.registry import BLOCKS
from blocks.errors import InputError
from blocks.primitives.formulas.interpreter import compute_feature_mask, encode_formula
from blocks.primitives.kernel_records import MAX_BLOCK_PARAMETERS
from blocks.runtime.kernel_builder import KernelSpec


class EncodedSettings(NamedTuple):
    record: bytes
    arrays: list[np.ndarray]
    """The arrays whose addresses `record` holds. They must stay referenced while a kernel runs."""


@lru_cache(maxsize=8192)
def encode_settings(algorithm: Algorithm, spec: KernelSpec) -> EncodedSettings:
    """Return `algorithm` as the `settings` record of the kernel `spec`."""
    values, settings = algorithm.parameters, np.zeros((), spec.layout.get_field_dtype("settings"))
    for name in (values.keys() - BLOCKS.keys()) & set(settings.dtype.names or ()):
        settings[name] = values[name]
    for name, value in spec.layout.kind.derive_settings(values).items():
        settings[name] = value
    for block_kind, block in algorithm.blocks.items():
        if len(block.parameters) > MAX_BLOCK_PARAMETERS:
            raise InputError(
                f"{block.name} has {len(block.parameters)} parameters; the limit is {MAX_BLOCK_PARAMETERS}"
            )
        settings[block_kind]["index"] = spec.list_blocks(block_kind).index(block)
        settings[block_kind]["feature_mask"] = compute_feature_mask(block.features)
        arguments = zip(block.parameters.values(), algorithm.get_block_arguments(block_kind), strict=True)
        for i, (parameter, value) in enumerate(arguments):
            settings[block_kind]["parameters"][i] = parameter.choices.index(value) if parameter.choices else value
    arrays: list[np.ndarray] = []
    for role, formula in algorithm.formulas.items():
        code, constants = encode_formula(formula)
        settings[FORMULA_ROLES[role]]["formula"] = (
            code.ctypes.data,
            constants.ctypes.data,
            compute_feature_mask(formula.features),
        )
        arrays += [code, constants]
    return EncodedSettings(settings.tobytes(), arrays)
