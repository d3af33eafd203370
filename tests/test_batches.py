"""How jobs are grouped for the workers."""

from hypothesis import given
from hypothesis import strategies as st

from spinsweep.pipeline.jobs import Job, in_batches


@given(st.lists(st.floats(0, 5), max_size=300), st.integers(1, 50))
def test_batches_hold_each_job_once_and_end_short(lengths, workers):
    jobs = [Job(str(number), "", seconds, print) for number, seconds in enumerate(lengths)]
    batches = in_batches(jobs, workers)
    assert sorted(int(job.key) for batch in batches for job in batch) == list(range(len(jobs)))
    # Without the job that fills it, a batch is a small part of a worker's remaining share.
    for place, batch in enumerate(batches):
        left = sum(job.seconds + 0.002 for later in batches[place:] for job in later)
        assert sum(job.seconds for job in batch[:-1]) <= min(2, max(0.1, left / workers / 7))
