"""The built-in blocks. Importing this package registers them."""

from blocks.components import (  # noqa: F401
    backtracking,
    boundary_following,
    error_correction,
    expansion_budgets,
    expansion_orders,
    global_search,
    heuristics,
    learning_operators,
    learning_rules,
    move_selection,
    pruning,
)
