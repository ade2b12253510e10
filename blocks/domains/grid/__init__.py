"""The grid domain: move rules, connected components, optimal costs and map generators."""
