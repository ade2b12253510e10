// Runs one exported agent on each problem of standard input, and prints a line of its cells and its cost.
// NAME is the agent's prefix. The caller includes this file once for each agent.
#ifndef DRIVER_SHARED
#define DRIVER_SHARED
#include <assert.h>
#include <stdio.h>

#define CONCATENATE(prefix, suffix) prefix##suffix
#define PREFIXED(prefix, suffix) CONCATENATE(prefix, suffix)

static int map_width, map_height;
static double costs[64 * 64];

static inline double read_cost(void *map, int x, int y) {
    assert(x >= 0 && x < map_width && y >= 0 && y < map_height);
    return ((double *)map)[y * map_width + x];
}

static inline bool is_free(void *map, int x, int y) { return read_cost(map, x, y) > 0; }

static double read_number(void) {
    double value;
    if (scanf("%lf", &value) != 1) abort();
    return value;
}
#endif

static void PREFIXED(NAME, _run)(void) {
    for (int count = (int)read_number(); count > 0; count--) {
        int values[8];
        for (int i = 0; i < 8; i++) values[i] = (int)read_number();
        map_width = values[0], map_height = values[1];
        double min_cost = read_number();
        for (int i = 0; i < map_width * map_height; i++) costs[i] = read_number();
        PREFIXED(NAME, _agent) agent;
        (void)min_cost;
        if (!PREFIXED(NAME, _init)(&agent, map_width, map_height, MAP_ARGUMENTS)) abort();
        if (PREFIXED(NAME, _start)(&agent, -1, 0, values[4], values[5], 0)) abort();
        // A run in the other direction must leave no trace.
        PREFIXED(NAME, _start)(&agent, values[4], values[5], values[2], values[3], 1);
        for (int i = 0; i < 20; i++) PREFIXED(NAME, _step)(&agent);
        PREFIXED(NAME, _start)(&agent, values[2], values[3], values[4], values[5], (uint64_t)values[6]);
        for (int i = 0; i < values[7] && PREFIXED(NAME, _step)(&agent); i++) printf("%d %d ", agent.x, agent.y);
        printf("%.17g\n", agent.cost);
        PREFIXED(NAME, _free)(&agent);
    }
}
#undef NAME
#undef MAP_ARGUMENTS
