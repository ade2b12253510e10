"""Conversion between records and their stored form."""

from dataclasses import fields

import numpy as np
import pytest

from blocks import InputError
from blocks.primitives.job_records import OUTCOME
from rtsearch.store import StoredStudy, Trial, serialisation
from rtsearch.store.record_arrays import pack_records, unpack_records

RECORDS = np.array([(np.inf, 2**62, True), (0.1, -1, False)], np.dtype("f8,i8,?", align=True))
KEYS = {"f0": "cost", "f1": "moves", "f2": "solved"}


def test_packing_is_exact():
    assert (unpack_records(pack_records(RECORDS, KEYS), RECORDS.dtype, KEYS) == RECORDS).all()


def test_added_field_is_zero_and_renamed_field_is_read_by_key():
    dtype, keys = np.dtype([("added", "f8"), ("renamed", "i8")]), {"added": "added", "renamed": "moves"}
    assert unpack_records(pack_records(RECORDS, KEYS), dtype, keys).tolist() == [(0, 2**62), (0, -1)]


def test_field_without_a_key_raises():
    with pytest.raises(KeyError, match="renamed"):
        unpack_records(pack_records(RECORDS, KEYS), np.dtype([("renamed", "i8")]), KEYS)


def test_truncated_records_raise():
    with pytest.raises(InputError, match="corrupt results"):
        unpack_records(pack_records(RECORDS, KEYS)[:-5], RECORDS.dtype, KEYS)


def test_every_field_has_a_key():
    assert set(serialisation.STUDY_KEYS) == {field.name for field in fields(StoredStudy)}
    assert set(serialisation.TRIAL_KEYS) == {field.name for field in fields(Trial)}
    assert set(serialisation.OUTCOME_KEYS) == set(OUTCOME.names)
    assert set(serialisation.PROBLEM_KEYS) == set(serialisation.PROBLEM.names)
