"""Kernels in the interpreter, their PTX and ISA, and their launch under a model of the driver."""

import ctypes
import re
import shutil
import subprocess
import sys
import threading
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from programs import array_programs

import clef
from clef import interpreting, launching
from clef.corpora.loading import import_file
from clef.hypergraph import storage
from clef.hypergraph.dialects import gpu
from clef.hypergraph.errors import MalformedGraphError
from clef.hypergraph.graph import Kind, Op, Region
from clef.hypergraph.interpreter import Interpreter
from clef.hypergraph.machine import Memory, storage_dtype
from clef.hypergraph.schedule.gpu.passes import Service, kernels_of
from clef.hypergraph.types import Buffer
from clef.hypergraph.verifier import verify
from clef.pipeline import emit
from clef.toolchain.tools import find_tools
from tests.hypergraph.agreement import assert_agrees, compiled, ramp

SMALL = {"target": Path(__file__).with_name("small_gpu.toml"), "realize": "gpu"}


def stencil(a, b, steps):
    for _ in range(steps):
        b[1:-1, 1:-1] = a[2:, 1:-1] + a[:-2, 1:-1] - a[1:-1, 2:]
        a[1:-1, 1:-1] = b[1:-1, :-2] - b[1:-1, 1:-1]


def folds(a, k):
    return a.sum(), (a * k).max(), (a > 3).any()


def product(a, b):
    return (a + 1) @ b.T


def interleaved(a, k):
    """The host reads and writes between kernels, and one array is rebound."""
    running, x = 0.0, a[::-1] * 2
    for t in range(3):
        a[1:] = a[:-1] + x[1:]
        running += a[t + 1]
        if k[t] > 0:
            a[0] = running
            x = x + a
        k[t] += 1
    return running, x, np.where(k > 0, k // 2, 7)


def loops(a, out):
    for i in range(a.shape[0]):
        for j in range(i):
            out[i] += a[i, j] * a[j, i]
    return a @ out


def cube(a):
    a[:, :, 1:, :] = a[:, :, :-1, :] * np.float32(0.5)


CASES = {
    stencil: [lambda n=n: (ramp(n, 13), ramp(n, 13, start=5), 2) for n in (2, 7)],
    folds: [lambda: (ramp(37), 3), lambda: (ramp(5, 11, dtype=np.int32)[::2], 2)],
    product: [lambda s=s: (ramp(s[0], s[1]), ramp(s[2], s[1])) for s in ((17, 5, 9), (3, 0, 2))],
    interleaved: [lambda: (ramp(20)[::-1], ramp(5, dtype=np.int64, start=1))],
    loops: [lambda: (ramp(19, 19), ramp(19))],
    cube: [lambda: (ramp(2, 3, 5, 6, dtype=np.float32),)],
}
each_function = pytest.mark.parametrize("function", CASES)


@each_function
def test_kernels_agree_in_the_interpreter(function):
    assert_agrees(function, *CASES[function], native=False, **SMALL)
    compilation = compiled(function, *CASES[function][-1](), **SMALL)
    dense = [each for each in compilation.regions if each.shape == "dense"]
    assert dense and {each.realization for each in dense} == {"gpu"}
    assert emit(storage.loads(storage.dumps(compilation.scheduled))) == compilation.mlir
    subprocess.run([find_tools().mlir_opt], input=compilation.mlir.encode(), check=True, stdout=-3)


@pytest.mark.slow
@settings(max_examples=10, phases=[Phase.generate])
@given(source=array_programs())
def test_generated_programs_agree(tmp_path_factory, source):
    (path := tmp_path_factory.mktemp("generated") / "program.py").write_text(source)
    module = import_file(path)
    assert_agrees(module.kernel, lambda: module.inputs(0), native=False, **SMALL)


def test_data_stays_on_the_device_between_kernels(monkeypatch):
    made = []
    monkeypatch.setattr(
        interpreting, "Interpreter", lambda *a: made.append(Interpreter(*a)) or made[-1]
    )
    clef.jit(stencil, **SMALL).interpret(ramp(5, 5), ramp(5, 5), 6, stage="scheduled")
    assert made[0].machine.transfers == 4
    # A new array has nothing to upload.
    clef.jit(product, **SMALL).interpret(ramp(2, 2), ramp(2, 2), stage="scheduled")
    assert made[1].machine.transfers == 3


@pytest.mark.parametrize(("target", "warp"), [("nvvm", 32), ("amdgpu", 64)])
@pytest.mark.parametrize("order", "CF")
def test_a_warp_writes_consecutive_elements(target, warp, order, monkeypatch):
    def scale(a):
        a *= 2

    def watched(runner, region, frames):
        """The frames are a block's, with the last axis of its threads varying fastest."""
        first_warp = frames[:: len(frames) // warp]
        together(runner, region, first_warp)
        (store,) = (op for op in region.walk() if op.name == "store")
        positions.append([frame.get(store.inputs[2]) for frame in first_warp])

    positions, together = [], gpu._together
    monkeypatch.setattr(gpu, "_together", watched)
    array = np.zeros((64, 64), order=order)
    clef.jit(scale, target=target, realize="gpu").interpret(array, stage="scheduled")
    assert positions[0] == [*range(warp)]


def without(region, is_dropped):
    kept = (op for op in region.ops if not is_dropped(op))
    ops = (replace(op, regions=tuple(without(r, is_dropped) for r in op.regions)) for op in kept)
    return replace(region, ops=tuple(ops))


def changed(graph, change):
    own = kernels_of(graph)
    functions = (replace(f, body=change(f.body)) if f in own else f for f in graph.functions)
    return replace(graph, functions=tuple(functions))


def test_barriers_are_needed_and_their_regions_are_convergent():
    kernel, arguments = clef.jit(product, **SMALL), CASES[product][0]()
    compilation = kernel.compilation(*arguments)
    (function,) = kernels_of(compilation.scheduled)
    assert function.body.kind is Kind.CONVERGENT and "workgroup(" in compilation.mlir
    loose = changed(compilation.scheduled, lambda b: without(b, lambda e: e.name == "gpu.barrier"))
    passed = kernel._arguments(arguments, clef.pipeline.specialise(product, arguments).reads)
    (result,) = interpreting.interpret(compilation.source, loose, passed)
    assert not np.array_equal(result, product(*arguments))


def test_a_barrier_under_a_divergent_branch_is_malformed():
    def hidden(body):
        at = next(k for k, op in enumerate(body.ops) if op.name == "branch" and k > 12)
        arm = Region((), (Op("gpu.barrier"),), (), Kind.CONVERGENT)
        branch = replace(body.ops[at], regions=(arm, body.ops[at].regions[1]))
        return replace(body, ops=(*body.ops[:at], branch, *body.ops[at + 1 :]))

    graph = compiled(total, ramp(99), **SMALL).scheduled
    with pytest.raises(MalformedGraphError, match="under divergent control"):
        verify(changed(graph, hidden))


def total(a):
    return a.sum()


def everything(a, b, k):
    return np.sqrt(np.exp(a) @ b).sum(), k // 3


def test_ptx_and_isa_are_accepted(tmp_path):
    arguments = ramp(9, 9), ramp(9, 9), np.arange(5)
    isa = clef.jit(everything, target="amdgpu", realize="gpu").device_code(*arguments)
    assembler = [find_tools().llc.with_name("llvm-mc"), "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx90a"]
    subprocess.run(
        [*assembler, "-filetype=obj", "-o", tmp_path / "a.o"], input=isa.encode(), check=True
    )
    assert "s_barrier" in isa and "ds_write" in isa
    if not shutil.which("ptxas"):
        pytest.skip("the CUDA toolkit is not installed")
    ptx = clef.jit(everything, target="nvvm", realize="gpu").device_code(*arguments)
    (tmp_path / "a.ptx").write_text(ptx)
    subprocess.run(["ptxas", "-arch=sm_90", "a.ptx"], cwd=tmp_path, check=True)
    assert "bar.sync" in ptx and "st.shared" in ptx and ".extern .func" not in ptx


class ModelDriver:
    """The functions of the driver API that are called, with the interpreter as the device."""

    def __init__(self, graph, fails=""):
        self.graph, self.fails, self.memory, self.names = graph, fails, {}, [""]
        self.pushed = Counter()  # by thread

    def __getattr__(self, name):
        assert name in ("cuInit", "cuDeviceGet", "cuDevicePrimaryCtxRetain", "cuCtxSynchronize")
        return lambda *_: 0

    def cuCtxPushCurrent_v2(self, _):
        self.pushed[threading.get_ident()] += 1

    def cuCtxPopCurrent_v2(self, _):
        self.pushed[threading.get_ident()] -= 1

    def cuGetErrorName(self, _, text):
        text._obj.value = b"CUDA_ERROR_OUT_OF_MEMORY"

    def cuModuleLoadData(self, _, ptx):
        self.ptx = ptx.decode()

    def cuModuleGetFunction(self, function, _, name):
        function._obj.value = len(self.names)
        self.names.append(name.value.decode())

    def cuMemAlloc_v2(self, address, size):
        assert self.pushed[threading.get_ident()], "this thread has no context"
        if self.fails:
            return 2
        address._obj.value = max(self.memory, default=0) + 1
        self.memory[address._obj.value] = np.full(size.value, 255, np.uint8)

    def cuMemFree_v2(self, address):
        del self.memory[address.value]

    def cuMemcpyHtoD_v2(self, device, host, size):
        self.memory[device.value][:] = np.frombuffer(ctypes.string_at(host, size.value), np.uint8)

    def cuMemcpyDtoH_v2(self, host, device, size):
        ctypes.memmove(host, self.memory[device.value].ctypes.data, size.value)

    def cuLaunchKernel(self, function, *rest):
        name, shape = self.names[function.value], [each.value for each in rest[:6]]
        words = [ctypes.c_int64.from_address(each).value for each in rest[8]]
        declared = re.search(rf"\.entry {name}\((.*?)\)", self.ptx, re.DOTALL)[1]
        assert declared.count(".param .u64") == declared.count(".param") == len(words)
        passed = []
        for wire in self.graph.function(name).body.parameters:
            if isinstance(wire.type, Buffer):
                passed.append(Memory(self.memory[words[1]].view(storage_dtype(wire.type.element))))
            else:
                passed.append(words[0])
            del words[: 5 if isinstance(wire.type, Buffer) else 1]
        gpu.launch(Interpreter(self.graph, sys.stdout), name, shape[:3], shape[3:], passed)


@pytest.mark.parametrize("function", [interleaved, folds, product])
def test_the_launch_path(function, monkeypatch):
    make = CASES[function][0]
    model = ModelDriver(compiled(function, *make(), **SMALL).scheduled)
    monkeypatch.setattr(launching, "driver", lambda: launching.Driver(model))
    assert_agrees(function, make, stages=(), **SMALL)
    assert len(model.names) > 1 and not model.memory and not model.pushed.total()
    model.fails = True
    with pytest.raises(clef.ClefError, match="cuMemAlloc_v2 failed: CUDA_ERROR_OUT_OF_MEMORY"):
        clef.jit(function, **SMALL)(*make())


def test_any_thread_of_a_library_is_served(monkeypatch):
    model = ModelDriver(None)
    monkeypatch.setattr(launching, "driver", lambda: launching.Driver(model))
    monkeypatch.setattr(ctypes.c_void_p, "in_dll", lambda *_: ctypes.c_void_p(), raising=False)
    launcher = launching.Launcher(None, "")
    with launcher.serving():
        worker = threading.Thread(target=launcher._hook, args=(Service.ALLOCATE, 8, 0, 0))
        worker.start()
        worker.join()
        assert len(model.memory) == 1


def test_a_real_launch_works_or_says_what_is_missing():
    try:
        launching.driver()
    except launching.DeviceError:
        with pytest.raises(clef.ClefError, match=r"needs an NVIDIA GPU.*--interpret"):
            clef.jit(total, target="nvvm", realize="gpu")(ramp(99))
    else:
        for function, cases in CASES.items():
            assert_agrees(function, *cases, stages=(), target="nvvm", realize="gpu")
    with pytest.raises(clef.ClefError, match="nothing can be launched on an AMD GPU"):
        clef.jit(total, target="amdgpu", realize="gpu")(ramp(99))
