"""Functions whose library versions differ between languages. `min` and `max` are translated to these."""


def min_float(a: float, b: float) -> float:
    return a if a < b else b


def max_float(a: float, b: float) -> float:
    return a if a > b else b


def divide(a: float, b: float) -> float:
    return 0.0 if b == 0 else a / b
