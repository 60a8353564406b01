"""What `engine/native/internals.py` relies on. Pass these before admitting a newer Numba."""

import ast
import pickle
from pathlib import Path

import numpy as np
import pytest
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, CompileResult
from numba.core.lowering import Lower
from numba.core.registry import CPUDispatcher
from numba.core.typed_passes import NativeLowering

import basketry
from basketry.engine import walk
from basketry.engine.native import cache, internals
from basketry.engine.native.jit import is_ready, kernel, routine
from basketry.engine.native.pointers import Struct, struct

# Numba would not notice an override whose method it has renamed.
OVERRIDDEN = {
    CPUDispatcher: ["get_call_template"],
    NullCache: ["load_overload", "save_overload"],
    JITCodeLibrary: [
        "add_linking_library",
        "_optimize_functions",
        "_optimize_final_module",
        "finalize",
    ],
    Lower: ["lower_binop", "_cast_var"],
    NativeLowering: ["lowering_class"],
    CompilerBase: ["define_pipelines"],
    CompileResult: ["_reduce", "_rebuild"],
}
PUBLIC = {"numba", "numba.extending", "numba.core.event"}


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_folders", lambda: [tmp_path])
    monkeypatch.setattr(cache, "writable_folder", lambda: tmp_path)


def test_the_methods_that_it_overrides_or_calls_exist():
    for owner, names in OVERRIDDEN.items():
        assert [name for name in names if not hasattr(owner, name)] == []
    assert len(internals.processor()) == 3


def test_no_other_file_goes_beyond_the_public_modules():
    for path in Path(basketry.__file__).parent.rglob("*.py"):
        imports = [n for n in ast.walk(ast.parse(path.read_bytes())) if type(n) is ast.ImportFrom]
        private = [
            (line.module, name.name)
            for line in imports
            for name in line.names
            if line.module.startswith("numba")
            and not {line.module, f"{line.module}.{name.name}"} & PUBLIC
        ]
        assert bool(private) == (path.name == "internals.py"), (path, private)


def test_a_kernel_comes_back_from_its_file():
    def first(numbers):
        return numbers[0]

    numbers, again = np.arange(7, 9), kernel(first)
    assert not is_ready(again, numbers)
    assert kernel(first)(numbers) == 7
    assert is_ready(again, numbers)
    assert again(numbers) == 7
    assert again.stats.cache_hits


def test_a_kernel_is_pickled_by_name():
    assert pickle.loads(pickle.dumps(walk.advance)) is walk.advance


def test_a_routine_is_compiled_once_for_all_constants_and_never_on_its_own():
    twice = routine(lambda n: 2 * n)
    assert kernel(lambda n: twice(1) + twice(2) + twice(n))(10) == 26
    (compiled,) = twice.overloads.values()
    assert "mul" in compiled.library.get_llvm_str(), "LLVM would have made it a shift"


def test_code_that_a_trait_rules_out_is_not_compiled():
    @struct
    class Box(Struct):
        is_odd: bool
        size: int

    @kernel
    def size_of(box):
        if box.is_odd:
            return box.no_such_field
        return box.size

    box = Box(is_odd=False, size=5)
    assert size_of(box.as_argument()) == 5
