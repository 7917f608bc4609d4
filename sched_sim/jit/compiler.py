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
from urllib.parse import quote

import llvmlite.binding as llvm
import numba

from sched_sim.jit import cache, lowering
from sched_sim.jit.kernels import check_globals, globals_of, reachable

# numba raises an exception by way of this function. Machine code cannot raise one, so each kernel
# gets a stand-in, which names it and ends the process with Python's traceback.
_RAISING = "@numba_gil_ensure("
_FAILURE = """
@{symbol}_message = constant [{length} x i8] c"{message}\\00"
declare void @Py_FatalError(ptr) noreturn
define void @{symbol}_failed(ptr %state) {{
  call void @Py_FatalError(ptr @{symbol}_message)
  unreachable
}}
"""


def _failure(function: Any, symbol: str) -> str:
    """Return the LLVM IR that reports an exception in a kernel."""
    name = quote(f"{function.__module__}.{function.__name__}", safe="<>")
    message = f"the kernel {name} failed an assertion or raised. NUMBA_DISABLE_JIT=1 shows where."
    return _FAILURE.format(symbol=symbol, message=message, length=len(message) + 1)


def _translate(function: Any, symbol: str) -> str:
    """Return the LLVM IR of one kernel, in which the others are external functions."""
    check_globals(function)
    names = globals_of(function) | {"__name__": function.__module__}
    for name, value in names.items():
        if isinstance(value, type) and issubclass(value, IntEnum):
            names[name] = ModuleType(name)  # plain constants are quicker to type
            vars(names[name]).update({member.name: member.value for member in value})
    translate = numba.cfunc(lowering.signature_of(function), error_model="numpy", _nrt=False)
    compiled = translate(FunctionType(function.__code__, names))
    code: str = compiled.inspect_llvm().replace(compiled.native_name, symbol)
    code = code.replace(_RAISING, f"@{symbol}_failed(")
    # In the text, because llvmlite 0.45 would put the attribute on the function's result.
    unless_a_call = "" if function.is_inlined else rf"(?!.*@{symbol}\()"
    code = re.sub(rf"(?m)^(define {unless_a_call}.*) {{$", r"\1 alwaysinline {", code)
    # numba forbids inlining the function into its wrapper. Only once it is inlined can LLVM see
    # that nothing raises, and drop the wrapper's checks.
    return re.sub(r"\b(noinline|optnone)\b", "nounwind", code)


def compile_kernels(entries: Sequence[Any]) -> bytes:
    symbols = {cache.symbol(index): each for index, each in enumerate(reachable(entries))}
    lowering.register()
    for symbol, function in symbols.items():
        lowering.declare(function, symbol)
    codes = [_translate(function, symbol) for symbol, function in symbols.items()]
    codes += [_failure(function, symbol) for symbol, function in symbols.items()]
    module, *others = map(llvm.parse_assembly, codes)
    for other in others:
        module.link_in(other)
    for defined in (each for each in module.functions if not each.is_declaration):
        if symbols.get(defined.name) not in entries:
            defined.linkage = "internal"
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
