import shutil
import stat

import pytest

import fastfair as ff
from tests.distributed.jobs import GRAPH, GROUPS, at_epoch, die, embed, fingerprint


def interrupt():
    raise KeyboardInterrupt


def stop_after(epoch, folder, **changes):
    with pytest.raises(KeyboardInterrupt):
        embed(checkpoint=folder, callback=at_epoch(epoch, interrupt), **changes)


def resume(folder, **changes):
    epochs = []
    model = embed(checkpoint=folder, callback=lambda state: epochs.append(state.epoch), **changes)
    return fingerprint(model), epochs


@pytest.fixture(scope="module")
def expected():
    return fingerprint(embed())


@pytest.mark.parametrize("epoch", [1, 3])
@pytest.mark.parametrize("changes", [{}, {"sensitive": None}, {"optimizer": "adagrad"}])
def test_a_run_resumes_from_its_last_epoch_with_the_same_bytes(tmp_path, epoch, changes):
    stop_after(epoch, tmp_path, **changes)
    remaining = list(range(epoch + 1, 4))
    assert resume(tmp_path, threads=3, **changes) == (fingerprint(embed(**changes)), remaining)


def test_train_resumes_too(tmp_path):
    job = {"counts": GRAPH, "dim": 8, "epochs": 2}
    with pytest.raises(KeyboardInterrupt):
        ff.train(**job, checkpoint=tmp_path, callback=at_epoch(1, interrupt))
    resumed = ff.train(**job, checkpoint=tmp_path, callback=at_epoch(1, interrupt))
    assert fingerprint(resumed) == fingerprint(ff.train(**job))


def test_files_are_private_and_only_ours_are_removed(tmp_path):
    folder = tmp_path / "new" / "state"
    stop_after(2, folder)
    files = list(folder.iterdir())
    assert len(files) == 8 and all("epoch-2" in path.name for path in files)
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    (folder / f".{files[0].name}.0badf00d.partial").write_bytes(b"left by a kill")
    (folder / "notes.txt").write_text("mine")
    resume(folder)
    assert [path.name for path in folder.iterdir()] == ["notes.txt"]


def test_a_half_written_epoch_is_passed_over(tmp_path, expected):
    stop_after(1, tmp_path / "first")
    stop_after(2, tmp_path / "second")
    for path in list((tmp_path / "second").iterdir())[:-1]:
        shutil.copy(path, tmp_path / "first")
    assert resume(tmp_path / "first") == (expected, [2, 3])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"seed": 5}, "seed 0, not 5"),
        ({"epochs": 4}, "epochs 3, not 4"),
        ({"graph": GRAPH * 2}, "different graph"),
        ({"graph": ff.Graph(GRAPH, directed=True)}, "different graph"),
        ({"fairwalk": GROUPS}, "different graph"),
        ({"sensitive": GROUPS[::-1]}, "different sensitive attributes"),
        ({"covariates": GROUPS}, "different covariates"),
    ],
)
def test_a_checkpoint_of_another_run_is_refused_and_kept(tmp_path, changes, cause):
    stop_after(1, tmp_path)
    before = sorted(tmp_path.iterdir())
    with pytest.raises(ValueError, match=rf"checkpoint of another run \({cause}\)"):
        resume(tmp_path, **changes)
    assert sorted(tmp_path.iterdir()) == before


def test_a_damaged_file_is_named_and_its_advice_works(tmp_path, expected):
    stop_after(1, tmp_path)
    path = next(tmp_path.iterdir())
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(ValueError, match=f"{path.name} is damaged.*delete it"):
        resume(tmp_path)
    path.unlink()
    assert resume(tmp_path) == (expected, [1, 2, 3])


def test_a_checkpoint_must_be_a_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(NotADirectoryError):
        embed(checkpoint=tmp_path / "file")
    with pytest.raises(ValueError, match="path of a folder"):
        embed(checkpoint=True)


def killed(rank, folders):
    embed(checkpoint=folders[rank], callback=at_epoch(2, die) if rank == 1 else None)


def resumed(rank, folders):
    return resume(folders[rank])


@pytest.mark.parametrize(
    ("before", "after", "epochs"),
    [
        ("aa", "a", [3]),
        ("aaa", "aaaa", [3]),
        ("abc", "cba", [3]),  # separate disks, and ranks dealt anew
        ("ab", "cbba", [3]),
        ("ab", "ac", [1, 2, 3]),  # a disk is gone
    ],
)
def test_killed_workers_resume_in_any_arrangement(
    launch, tmp_path, expected, before, after, epochs
):
    first, second, *_ = launch(len(before), killed, [tmp_path / name for name in before])
    assert isinstance(first, ConnectionError) and second is None
    answers = launch(len(after), resumed, [tmp_path / name for name in after])
    assert answers == [(expected, epochs)] * len(after)
    assert not any(any((tmp_path / name).iterdir()) for name in after)
