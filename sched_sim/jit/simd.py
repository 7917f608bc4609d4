"""Teaching numba `Lanes`. LLVM's own vectors of a loop would go through memory at every step."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from sched_sim.jit.tables import LANES

_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class Register(types.Type):  # type: ignore[misc]
    bitwidth = 32 * LANES

    def __init__(self) -> None:
        super().__init__("Lanes")


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _maximum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _absolute(builder: Any, value: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR])
    fabs = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fabs.v{LANES}f32")
    return builder.call(fabs, [value])


def _lower(emit: Callable[..., Any], _: Any, builder: Any, __: Any, values: Any) -> Any:
    return emit(builder, *(_spread(builder, value) for value in values))


def _result(*operands: Any) -> Any:
    is_ours = Register() in operands and {*operands} <= {Register(), types.float32}
    return Register() if is_ours else None


def register() -> None:
    register_model(Register)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
    binary = {
        (operator.add, operator.iadd): ir.IRBuilder.fadd,
        (operator.mul,): ir.IRBuilder.fmul,
        (operator.truediv, operator.itruediv): ir.IRBuilder.fdiv,
        (np.maximum,): _maximum,
    }
    for functions, emit in binary.items():
        for function in functions:
            type_callable(function)(lambda _: lambda left, right: _result(left, right))
            for pair in ((Register, Register), (Register, types.Float), (types.Float, Register)):
                lower_builtin(function, *pair)(partial(_lower, emit))
    type_callable(abs)(lambda _: lambda value: _result(value))
    lower_builtin(abs, Register)(partial(_lower, _absolute))
