"""From kernels to one object file. It runs as a process of its own, the only one to load numba.

numba translates each kernel once, on its own, from its annotations. LLVM then links and optimises
them together; left to itself, numba would do that again at every level of calls.
"""

import pickle
import re
import sys
from collections.abc import Sequence
from enum import IntEnum
from types import FunctionType, ModuleType
from typing import Any

import llvmlite.binding as llvm
import numba

from sched_sim.jit import cache, lowering
from sched_sim.jit.kernels import globals_of, reachable

# numba's way to an exception begins with this call. A kernel that gets there has a bug.
_NO_EXCEPTIONS = """
declare void @abort() noreturn
define void @numba_gil_ensure(ptr %state) {
  call void @abort()
  unreachable
}
"""


def _translate(function: Any, symbol: str) -> str:
    """Return the LLVM IR of one kernel, in which the others are external functions."""
    names = globals_of(function) | {"__name__": function.__module__}
    for name, value in names.items():
        if isinstance(value, type) and issubclass(value, IntEnum):
            names[name] = ModuleType(name)  # plain constants are quicker to type
            vars(names[name]).update({member.name: member.value for member in value})
    translate = numba.cfunc(lowering.signature_of(function), error_model="numpy", _nrt=False)
    compiled = translate(FunctionType(function.__code__, names))
    code: str = compiled.inspect_llvm().replace(compiled.native_name, symbol)
    # numba keeps its wrapper from inlining the function, which alone shows that nothing raises.
    return re.sub(r"\b(noinline|optnone)\b", "nounwind", code)


def compile_kernels(entries: Sequence[Any]) -> bytes:
    symbols = {cache.symbol(index): each for index, each in enumerate(reachable(entries))}
    lowering.register()
    for symbol, function in symbols.items():
        lowering.declare(function, symbol)
    codes = [_translate(function, symbol) for symbol, function in symbols.items()]
    module, *others = map(llvm.parse_assembly, [*codes, _NO_EXCEPTIONS])
    for other in others:
        module.link_in(other)
    for defined in (each for each in module.functions if not each.is_declaration):
        function = symbols.get(defined.name)
        if function not in entries:
            defined.linkage = "internal"
        if function is None or function.is_inlined:
            defined.add_function_attribute("alwaysinline")
    for variable in module.global_variables:
        if not variable.is_declaration:
            variable.linkage = "internal"
    machine = cache.target_machine()
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    builder = llvm.create_pass_builder(machine, options)
    builder.getModulePassManager().run(module, builder)
    return bytes(machine.emit_object(module))


def main() -> None:
    path, entries = pickle.load(sys.stdin.buffer)
    with cache.held(path):
        if not (code := cache.read(path)):
            code = compile_kernels(entries)
            cache.write(path, code)
    sys.stdout.buffer.write(code)


if __name__ == "__main__":
    main()
