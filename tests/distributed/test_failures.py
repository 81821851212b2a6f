import ctypes
import os
import signal

import pytest

import fastfair as ff
from tests.distributed.jobs import GRAPH, GROUPS, at_epoch, die, embed, fingerprint


def attempt(**changes):
    try:
        return fingerprint(embed(**changes))
    except (ValueError, OSError, KeyboardInterrupt) as error:
        return f"{type(error).__name__}: {error}"


def disagree(rank, folder):
    heavier = GRAPH.copy()
    heavier.data[0] = 2
    odd = [{"seed": 1}, {"graph": heavier}, {"sensitive": 1 - GROUPS}, {"checkpoint": folder}]
    return [attempt(**(changes if rank == 2 else {})) for changes in [*odd, {}]]


def test_workers_that_were_given_different_jobs_all_say_how(launch, tmp_path):
    causes = [
        "seed 1, not 0",
        "different graph",
        "different sensitive attributes",
        "checkpoints on, not off",
    ]
    start = "ValueError: worker 2 was not given the same job as worker 0: "
    assert launch(3, disagree, tmp_path) == [[*(start + c for c in causes), attempt()]] * 3


def interrupt():
    raise KeyboardInterrupt


def fail_in_turn(rank):
    return [
        attempt(dim=0 if rank == 1 else 16),
        attempt(callback=at_epoch(2, interrupt) if rank == 1 else None),
        attempt(learning_rate=1e6),
        attempt(),
    ]


@pytest.mark.parametrize("in_a_group", [True, False])
def test_an_error_on_one_worker_ends_the_call_on_all_and_the_next_call_works(launch, in_a_group):
    first, second = launch(2, fail_in_turn, join=in_a_group)
    assert second[0].startswith("ValueError: dim must be")
    assert second[1].startswith("KeyboardInterrupt")
    for message in first[:2]:
        assert message.startswith("ConnectionError: worker 0 lost contact with worker 1")
    assert "diverged" in first[2] and "diverged" in second[2]
    assert first[3] == second[3] == attempt()


def freeze():
    os.kill(os.getpid(), signal.SIGSTOP)  # its sockets stay open, like those of a vanished host


def linger():
    ctypes.PyDLL(None).sleep(4)  # without releasing the GIL


def with_mishap(rank, mishap):
    return attempt(callback=at_epoch(1, mishap) if rank == 1 else None)


@pytest.mark.parametrize(("mishap", "timeout"), [(die, 1000), (freeze, 3)])
def test_a_lost_worker_is_an_error_on_all_the_others(launch, mishap, timeout):
    answers = launch(4, with_mishap, mishap, silent=[1], FASTFAIR_WORKER_TIMEOUT=timeout)
    for rank in 0, 2, 3:
        assert answers[rank].startswith(f"ConnectionError: worker {rank} lost contact")
    assert any("with worker 1," in answers[rank] for rank in (0, 2, 3))


def test_a_slow_worker_is_not_a_lost_one_even_if_it_holds_the_gil(launch):
    assert launch(2, with_mishap, linger, FASTFAIR_WORKER_TIMEOUT=2) == [attempt()] * 2


def test_a_bad_timeout_is_refused(launch):
    for answer in launch(2, with_mishap, linger, FASTFAIR_WORKER_TIMEOUT="soon"):
        assert answer.startswith("ValueError: FASTFAIR_WORKER_TIMEOUT must be")


def embed_on_the_first_only(rank):
    import torch.distributed as dist

    rows = len(ff.embed(GRAPH, dim=4)) if rank == 0 else 0
    dist.barrier()
    return rows


def test_a_call_inside_someone_elses_group_works_alone_unless_asked(launch):
    assert launch(2, embed_on_the_first_only) == [len(GROUPS), 0]
