"""The domains that agents search: grids, graphs, sliding tiles, Traffic and Racetrack."""
