import time

import numpy as np
import pytest
from joblib import parallel_config
from samples import objects
from trained import small_hmax

from spinnhmax.backends.fast import Fast
from spinnhmax.parallel.workers import in_batches


@pytest.mark.parametrize("jobs", [1, 2, 5])
@pytest.mark.parametrize("count", [0, 1, 7, 3000])
def test_results_come_in_order(jobs, count):
    batches = in_batches(lambda batch, k: [k * n for n in batch], range(count), jobs, 2)
    assert [n for batch in batches for n in batch] == list(range(0, 2 * count, 2))


def test_threads_do_not_run_far_ahead_of_a_slow_caller():
    started = []
    batches = in_batches(started.append, range(100_000), 2)
    next(batches)
    time.sleep(0.05)
    batches.close()
    assert 1 <= len(started) <= 9


def test_a_workers_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(in_batches(lambda batch: 1 / (batch[0] - 32), range(1000), 2))


def test_joblibs_processes_work_too():
    with parallel_config(backend="loky"):
        assert sum(in_batches(sum, range(2500), 2)) == sum(range(2500))


def test_scores_do_not_depend_on_the_number_of_threads():
    model, (recordings, _) = small_hmax().recogniser_, objects(7, seed=1)
    one, three = (list(model.scores(recordings, Fast(jobs))) for jobs in (1, 3))
    np.testing.assert_array_equal(one, three)
