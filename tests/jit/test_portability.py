"""Results do not depend on the processor's instruction set or on the number of agents in a group."""

import os
import platform
import subprocess
import sys

import pytest

ONE_STEP = ["2.5*median_0.67(4*c+h)+da+E", "2*avg_0.5(3*c+h)", "found-1", "900*max(c+h)+a", "RTA*"]
LOOKAHEAD = ["LSS-LRTA*(9)", "median(3*c+h)+astar(40)+rtaa+da"]
PRINT_OUTCOMES = """
import gc, sys, rtsearch
gc.disable()  # only reference cycles keep the dispatchers, which hold the LLVM IR
evaluation = rtsearch.evaluate(sys.argv[1:], rtsearch.load_problems("obstacles(size=32,density=0.3,count=20)"))
print([result.outcomes[["cost", "moves", "increase", "end"]].tolist() for result in evaluation])
"""
COMPILE_FOR_AARCH64 = """
import re, numba
from llvmlite import binding
binding.initialize_all_targets()
binding.initialize_all_asmprinters()
machine = binding.Target.from_triple("aarch64-unknown-linux-gnu").create_target_machine(features="+neon")
kernels = [each for each in gc.get_objects() if isinstance(each, numba.core.dispatcher.Dispatcher)]
for text in (text for each in kernels if each.__name__ == "run_kernel" for text in each.inspect_llvm().values()):
    module = binding.parse_assembly(re.sub(r'(?m)^target .*|"target-(cpu|features)"="[^"]*"', "", text))
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    print("vector instructions:", len(re.findall(r"v\\d+\\.2d", machine.emit_assembly(module))))
"""


def run_program(program, algorithms, **environment):
    command = [sys.executable, "-c", program, *algorithms]
    return subprocess.check_output(command, env=os.environ | environment, text=True).splitlines()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="AVX2 requires x86-64")
def test_avx2_code_with_eight_agents_matches_native_code():
    settings = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "", "RTSEARCH_GROUP_SIZE": "8"}
    algorithms = ONE_STEP + LOOKAHEAD
    assert run_program(PRINT_OUTCOMES, algorithms, **settings) == run_program(PRINT_OUTCOMES, algorithms)


def test_kernels_with_two_agents_match_native_code_and_compile_for_aarch64(tmp_path):
    algorithms = ONE_STEP + LOOKAHEAD
    outcomes, *counts = run_program(  # a cached kernel has no LLVM IR, so the cache starts empty
        PRINT_OUTCOMES + COMPILE_FOR_AARCH64, algorithms, RTSEARCH_GROUP_SIZE="2", RTSEARCH_HOME=str(tmp_path)
    )
    assert [outcomes] == run_program(PRINT_OUTCOMES, algorithms)
    assert len(counts) == 2
    assert all(int(count.split()[-1]) > 100 for count in counts)
