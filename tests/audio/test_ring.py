import threading

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.audio.ring import RingBuffer


@given(st.lists(st.one_of(st.integers(0, 150), st.sampled_from(["read", "gap"])), max_size=40))
def test_audio_comes_out_in_order_and_every_loss_is_flagged(steps):
    ring, next_value, blocks = RingBuffer(100), 0, []
    for step in steps:
        if step == "read":
            blocks.append(ring.read())
        elif step == "gap":
            ring.mark_gap()
            next_value += 1
        else:
            ring.write(np.arange(next_value, next_value + step, dtype=np.float32))
            next_value += step
    ring.write(np.float32([next_value]))
    blocks += [ring.read() for _ in range(len(steps) + 1)]

    expected, flagged = 0, False
    for samples, after_gap in blocks:
        flagged |= after_gap
        if len(samples):
            assert np.all(np.diff(samples) == 1)
            assert flagged == (samples[0] != expected)
            expected, flagged = samples[-1] + 1, False
    assert expected == next_value + 1


def test_an_overrun_is_counted_and_keeps_the_newest_audio():
    ring = RingBuffer(4)
    ring.write(np.float32([1, 2, 3]))
    assert ring.overruns == 0
    ring.write(np.float32([4, 5, 6]))
    samples, after_gap = ring.read()
    assert (samples.tolist(), after_gap, ring.overruns) == ([3, 4, 5, 6], True, 1)


def test_a_waiting_reader_is_woken():
    ring = RingBuffer(4)
    threading.Timer(0.05, ring.write, [np.float32([7])]).start()
    assert ring.read(timeout_s=60).samples.tolist() == [7]


def test_wiping_leaves_no_audio():
    ring = RingBuffer(4)
    ring.write(np.float32([1, 2, 3]))
    ring.wipe()
    assert not ring._store.any()
    assert not len(ring.read().samples)
