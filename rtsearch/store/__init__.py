"""Persistence of studies, trials, samples and outcomes in SQLite or PostgreSQL."""

from rtsearch.store.database import DEFAULT_DATABASE
from rtsearch.store.records import Sample, StoredStudy, Trial
from rtsearch.store.store import Store

__all__ = ["DEFAULT_DATABASE", "Sample", "Store", "StoredStudy", "Trial"]
