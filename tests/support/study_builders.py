"""Small studies for the configurator and store tests."""

import rtsearch

MAPS = "obstacles(size=24,density=0.3,count=120)"
GRID = {"w": [1, 2], "wc": [1, 3, 7], "lop": ["min", "median"], "b": [0, 1], "da": [False, True]}
RANGES = {"w": {"low": 1, "high": 10}, "wc": {"low": 1, "high": 10}, "lop": ["min", "max"], "da": [False, True]}
SEARCHES = {
    "iterated-racing": {"trials": 16},
    "tabulated": {"batch": 8, "racing": True},
    "random": {"trials": 24, "batch": 4, "resample": "generation"},
    "evolutionary": {"population": 6, "generations": 5},
    "tpe": {"trials": 20, "batch": 4, "racing": True},
    "nsga2": {"trials": 24, "population": 6, "objective": ["suboptimality", "scrubbing"]},
}


def build_small_study(db, method="tabulated", search=(), **overrides):
    definition = {
        "name": "small",
        "seed": 3,
        "problems": {"from": MAPS},
        "search": {"method": method, "sample": 30, **dict(search)},
        "validation": {"on": []},
    }
    if "spaces" not in overrides:
        definition["space"] = GRID if method == "tabulated" else RANGES
    return rtsearch.Study.from_dict(definition | overrides, db)


def load_stored_trials(study, **filters):
    from rtsearch.store import Store

    with Store(study.db) as store:
        return store.trials(store.study(study.name), **filters)


def load_optuna_study(study, name=None):
    import optuna

    from rtsearch.store import Store

    with Store(study.db) as store:
        url = store.database.url.render_as_string(hide_password=False)
    return optuna.load_study(study_name=name or study.name, storage=url)
