from benchmarks.faults import fault_run


def test_no_result_is_lost_or_doubled_by_kills(tmp_path):
    report = fault_run(tmp_path, results=120, kills=4, seed=3)
    assert report[:4] == (120, 120, 0, 0)
