"""Time per move of exported C against the C reference, in CPU time on the same problems.

python benchmarks/export.py [--sample 300] [--seed 1] [--repeats 2]
"""

import argparse
import subprocess
from pathlib import Path

import numpy as np
from reference import Reference

import blocks
import rtsearch

CUTOFF = 1000
ALGORITHMS = ["LRTA*", "daLRTA*+E", "median(7*c+h)+E", "4.774*min_0.321(4.342*c+h)+E", "2*avg_0.5(3*c+h)"]
ALGORITHMS += ["RTAA*(10)", "RTAA*(100)", "LSS-LRTA*(10)", "LSS-LRTA*(100)"]
# Reads the reference's input, and prints the total moves and CPU seconds of `rts_start` and `rts_step`.
DRIVER = r"""
#include <stdio.h>
#include <time.h>
#include "agent.h"
static char cells[1 << 22];
static int map_width, map_height;
static bool is_free(void *map, int x, int y) { return ((char *)map)[y * (map_width + 1) + x] == '.'; }
int main(void) {
    rts_agent agent = {0};
    char name[32], loaded_name[32] = "";
    int x, y, goal_x, goal_y;
    double optimal, seconds = 0;
    long moves = 0;
    while (scanf("%31s %d %d %d %d %lf", name, &x, &y, &goal_x, &goal_y, &optimal) == 6) {
        if (strcmp(name, loaded_name)) {
            FILE *file = fopen(strcpy(loaded_name, name), "r");
            if (fscanf(file, "type octile height %d width %d map ", &map_height, &map_width) != 2) return 1;
            if (!fread(cells, 1, sizeof cells, file) || fclose(file)) return 1;
            rts_free(&agent);
            if (!rts_init(&agent, map_width, map_height, is_free, cells)) return 1;
        }
        clock_t start_time = clock();
        rts_start(&agent, x, y, goal_x, goal_y, 0);
        while (agent.cost < CUTOFF * optimal && rts_step(&agent)) moves++;
        seconds += (double)(clock() - start_time) / CLOCKS_PER_SEC;
    }
    printf("%ld %f", moves, seconds);
}
"""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--sample", type=int, default=300)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--repeats", type=int, default=2, help="interleaved runs; the minimum time is reported")
options = parser.parse_args()

problems = rtsearch.load_problems("dao").sample(options.sample, options.seed)
print("| algorithm | reference, ns per move | exported C | speed-up |\n|---|---|---|---|")
with Reference(problems) as reference:
    Path(reference.name, "main.c").write_text(DRIVER)
    for name in ALGORITHMS:
        Path(reference.name, "agent.h").write_text(blocks.export_algorithm(name), encoding="utf-8")
        command = ["cc", "-O3", "-march=native", f"-DCUTOFF={CUTOFF}", "main.c", "-o", "main", "-lm"]
        subprocess.run(command, cwd=reference.name, check=True)
        times = []
        for _ in range(options.repeats):
            rows, reference_seconds = reference.run(blocks.parse(name), CUTOFF)
            output = subprocess.check_output(["./main"], input=reference.problem_lines, cwd=reference.name, text=True)
            moves, seconds = map(float, output.split())
            times.append([reference_seconds / rows["moves"].sum(), seconds / moves])
        reference_ns, exported_ns = 1e9 * np.min(times, axis=0)
        print(f"| `{name}` | {reference_ns:.1f} | {exported_ns:.1f} | {reference_ns / exported_ns:.2f} |", flush=True)
