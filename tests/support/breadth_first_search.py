"""Breadth-first search, as an oracle for optimal costs."""

from collections import deque


def compute_depths(start, neighbours):
    depths, queue = {start: 0}, deque([start])
    while queue:
        state = queue.popleft()
        for neighbour in neighbours(state):
            if neighbour not in depths:
                depths[neighbour] = depths[state] + 1
                queue.append(neighbour)
    return depths
