"""What every feature set promises."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.errors import InputError
from edge_agent.features import Unusable
from edge_agent.features.contours import moving_max, moving_mean
from edge_agent.features.sets import FEATURE_SETS, feature_set
from tests.support.voices import clips, hiss, silence, vowel

WORD = np.concatenate([silence(0.1), hiss(0.1), vowel(0.3), silence(0.1)])


@pytest.fixture(params=FEATURE_SETS, scope="module")
def features(request):
    return feature_set({"set": request.param})


def test_a_row_has_one_value_for_each_name(features):
    row = dict(zip(features.names, features.extract(WORD), strict=True))
    assert len(row) == len(features.names)
    assert all(row[name].is_integer() for name in features.counts)


def test_stored_settings_and_a_workers_copy_give_the_same_row(features):
    rebuilt = feature_set(json.loads(json.dumps(features.settings)))
    for copy in (rebuilt, pickle.loads(pickle.dumps(features))):
        np.testing.assert_array_equal(copy.extract(WORD), features.extract(WORD))


def test_the_callers_samples_may_be_read_only_or_strided(features):
    stereo = np.column_stack([WORD, WORD])
    frozen = np.frombuffer(WORD.tobytes(), np.float32)
    np.testing.assert_array_equal(features.extract(stereo[:, 0]), features.extract(frozen))


@given(clip=clips(), length=st.integers(1, 900) | st.none())
def test_a_row_is_finite_or_the_clip_is_unusable(features, clip, length):
    try:
        with np.errstate(divide="raise", invalid="raise", over="raise"):
            row = features.extract(clip[:length])
    except Unusable:
        return
    assert np.isfinite(row.astype(np.float32)).all()


@pytest.mark.parametrize(
    ("clip", "reason"),
    [
        (silence(0), "silent"),
        (silence(1), "silent"),
        (silence(1) + 0.2, "silent"),
        (np.append(WORD, np.nan), "not numbers"),
        (vowel(0.01), "too short|no voiced speech"),
    ],
)
def test_what_cannot_be_described_is_unusable(features, clip, reason):
    with pytest.raises(Unusable, match=reason):
        features.extract(clip)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "choose from mfcc"),
        ({"set": ["mfcc"]}, "Unknown feature set"),
        ({"set": "mfcc", "order": 3}, "unknown setting 'order'; it has .*filters"),
        ({"set": "mfcc", "frame_ms": float("nan")}, "frame_ms = nan"),
        ({"set": "mfcc", "coefficients": 24}, "need at least as many filters"),
        ({"set": "mfcc", "low_hz": 4000, "high_hz": 300}, "low_hz must be below"),
        ({"set": "mfcc", "filters": 128, "frame_ms": 5}, "too narrow"),
        ({"set": "lpc", "order": 0}, "order = 0"),
        ({"set": "lpc", "order": True}, "order = True"),
        ({"set": "landmark", "bands": "baby"}, "'child' or 'adult'"),
        ({"set": "paralinguistic", "version": 2}, "version = 2"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(InputError, match=cause):
        feature_set(settings)


def test_no_set_loads_a_heavy_library():
    script = (
        "import sys; from edge_agent.features.sets import *;"
        "[feature_set({'set': name}) for name in FEATURE_SETS];"
        "print(*{'scipy', 'librosa', 'numba', 'sklearn', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []


@given(st.lists(st.floats(-100, 100), min_size=1, max_size=60), st.integers(0, 40))
def test_sliding_statistics(values, reach):
    values = np.array(values)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(values, reach, "edge"), 2 * reach + 1)
    np.testing.assert_array_equal(moving_max(values, reach), windows.max(axis=1))
    np.testing.assert_allclose(moving_mean(values, 2 * reach + 1), windows.mean(axis=1), atol=1e-9)


def test_a_name_is_enough_and_stereo_is_bad_input():
    mfcc = feature_set("mfcc")
    assert mfcc.settings == feature_set({"set": "mfcc"}).settings
    for describe in (mfcc.extract, mfcc.frames, mfcc.stream().push):
        with pytest.raises(InputError, match="mono"):
            describe(np.ones((900, 2)))
