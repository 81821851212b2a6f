import os
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
import sklearn
from scipy.spatial.distance import cdist
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import fastfair as ff
from tests.erasure.inputs import blind, blobs, counts, probe, trees

FILES = Path(__file__).parents[1] / "files"
NAMES = np.array(["x", "y"])


@pytest.fixture(scope="module")
def fitted():
    rows, groups, _ = blobs()
    eraser = ff.Eraser()
    return eraser, rows, groups, eraser.fit_transform(rows, sensitive=NAMES[groups])


def in_batches(eraser, rows, groups, size):
    starts = range(0, len(rows), size)
    return np.concatenate(
        [eraser.transform(rows[s : s + size], groups[s : s + size]) for s in starts]
    )


def test_fitted_rows_get_their_results_back(fitted):
    eraser, rows, groups, released = fitted
    assert np.array_equal(released, ff.erase(rows, NAMES[groups]))
    assert np.array_equal(eraser.transform(rows, NAMES[groups]), released)
    assert np.array_equal(eraser.transform(rows[::-3]), released[::-3])


def test_so_do_rows_that_were_unknown_or_not_kept_or_beside_duplicates(monkeypatch):
    monkeypatch.setattr("fastfair.erasure.fitted._MOST_KEPT", 200)
    rows, groups, _ = blobs(1000)
    rows[-10:] = rows[-20:-10]
    eraser = ff.Eraser()
    released = eraser.fit_transform(rows, np.where(np.arange(1000) % 3, groups, np.nan))
    assert np.array_equal(eraser.transform(rows[:500], groups[:500]), released[:500])


def test_a_common_row_gets_varying_results_even_from_fresh_copies_of_the_eraser():
    rows, groups = counts(width=4)
    eraser = ff.Eraser().fit(rows, groups)
    assert len({deepcopy(eraser).transform([[3, 1, 0, 0]], [1]).tobytes() for _ in range(60)}) > 1


def test_later_rows_of_the_side_without_the_attribute_stay():
    rows, groups, _ = blobs(600)
    users = dict(enumerate(groups[:400]))
    old, new = (ff.Embedding(range(600), r, sides=np.arange(600) >= 400) for r in (rows, rows + 1))
    moved = ff.Eraser().fit(old, sensitive={"source": users}).transform(new, {"source": users})
    assert np.array_equal((moved == new.vectors).all(axis=1), new.sides)


@pytest.mark.parametrize("size", [50, 100, 1000])
def test_later_rows_are_hidden_useful_and_no_copies(fitted, size):
    eraser, _, old_groups, released = fitted
    rows, groups, label = blobs(1000, seed=1)
    moved = in_batches(eraser, rows, NAMES[groups], size)
    assert probe(rows, groups) > 0.9 and blind(probe(moved, groups), 0.09)
    assert probe(moved, label) > 0.9
    distances = cdist(moved, released)
    assert distances.min() > 0.01
    assert abs(np.corrcoef(old_groups[distances.argmin(axis=1)], groups)[0, 1]) < 0.1


def test_a_row_of_a_small_batch_does_not_depend_on_the_others(fitted):
    rows, groups, _ = blobs(20, seed=1)
    together, alone = (in_batches(fitted[0], rows, NAMES[groups], size) for size in (20, 1))
    assert np.array_equal(together, alone)


@pytest.mark.parametrize("make", [blobs, counts])
def test_batches_of_one_group_each_do_not_show_it(make):
    (rows, groups), (later, later_groups) = ((m[0].round(), m[1]) for m in (make(), make(seed=1)))
    eraser, moved = ff.Eraser().fit(rows, groups), np.empty(later.shape)
    for batch in later_groups == 0, later_groups == 1:
        moved[batch] = eraser.transform(later[batch], later_groups[batch])
    for attack in probe, trees:
        assert attack(later, later_groups) > 0.75 and blind(attack(moved, later_groups))


@pytest.mark.parametrize("strength", [0.5, 1])
def test_later_rows_of_length_one_keep_it(strength):
    rows, groups, _ = blobs(600)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    moved = ff.Eraser(strength).fit(rows[:400], groups[:400]).transform(rows[400:], groups[400:])
    assert np.linalg.norm(moved, axis=1) == pytest.approx(1)


@pytest.mark.parametrize("stated", [None, "never seen", np.nan])
def test_later_rows_without_a_known_group_go_with_the_one_they_resemble(fitted, stated):
    rows, groups, label = blobs(seed=1)
    moved = fitted[0].transform(rows, stated and [stated] * len(rows))
    assert probe(moved, groups) < 0.62 and probe(moved, label) > 0.95


@pytest.mark.parametrize("width", [4, 10])
def test_later_counts_stay_valid_and_equal_rows_do_not_get_one_result(width):
    (rows, groups), (later, later_groups) = counts(width=width), counts(800, width, seed=1)
    eraser = ff.Eraser().fit(rows, groups)
    moved = in_batches(eraser, later, later_groups, 2)
    assert set(map(tuple, moved)) <= set(map(tuple, rows))
    assert trees(later, later_groups) > 0.65 and blind(
        trees(moved, later_groups), 0.14
    )  # unseeded: five standard errors


@pytest.mark.parametrize("size", [90, 2000])
def test_later_scores_are_hidden_and_keep_their_order(size):
    random = np.random.default_rng(0)
    groups = random.integers(2, size=4000)
    scores = random.normal(size=4000) + 2 * groups
    eraser = ff.Eraser().fit(scores[:2000], sensitive=groups[:2000])
    scores, groups = scores[2000:], groups[2000:]
    moved = in_batches(eraser, scores, groups, size)
    assert blind(trees(moved[:, None], groups)) and blind(probe(moved[:, None], groups))
    assert (np.diff(moved[groups == 1][np.argsort(scores[groups == 1])]) >= 0).all()


def shifted(width, count=4000):
    """Rows whose groups differ in their means alone."""
    random = np.random.default_rng(0)
    groups = random.integers(2, size=count)
    return random.normal(size=(count, width)) + 2 * groups[:, None] / width**0.5, groups


def tie(rows, groups):
    return abs(np.corrcoef(rows.sum(axis=1), groups)[0, 1])


@pytest.mark.parametrize(("width", "most"), [(1, 0.55), (4, 0.1)])
def test_later_rows_that_are_guessed_wrongly_do_not_stand_out(width, most):
    rows, groups = shifted(width)
    moved = ff.Eraser().fit(rows[:2000], groups[:2000]).transform(rows[2000:])
    assert tie(moved, groups[2000:]) < most < 0.65 < tie(rows, groups)


def test_a_large_batch_hides_who_withheld_their_group(fitted):
    rows, groups, withheld = blobs(seed=1)
    moved = fitted[0].transform(rows, np.where(withheld, None, NAMES[groups]))
    assert probe(rows, withheld) > 0.95 and blind(probe(moved, withheld))


def test_a_large_batch_of_scores_is_hidden_even_if_the_groups_have_drifted():
    rows, groups = shifted(1)
    eraser = ff.Eraser().fit(rows[:2000], groups[:2000])
    later, groups = rows[2000:] + 2 * groups[2000:, None], groups[2000:]
    assert tie(eraser.transform(later, groups), groups) < 0.1
    assert tie(eraser.transform(later[:99], groups[:99]), groups[:99]) > 0.5


def test_later_rows_follow_the_strength_also_after_saving(tmp_path):
    rows, groups = shifted(4)
    for strength, untouched in (0.1, 0.7), (0.34, 0):
        eraser = ff.Eraser(strength, seed=3).fit(rows[:2000], groups[:2000])
        moved = eraser.transform(rows[2000:], groups[2000:])
        same = np.isclose(moved, rows[2000:], atol=1e-5).all(axis=1)
        assert same.mean() == pytest.approx(untouched, abs=0.05)
    assert tie(moved, groups[2000:]) < 0.1
    eraser.save(tmp_path / "e.npz")
    assert np.array_equal(ff.load(tmp_path / "e.npz").transform(rows[2000:], groups[2000:]), moved)


def test_a_later_number_falls_into_the_fitted_bins():
    random = np.random.default_rng(0)
    age = random.normal(size=3000)
    rows = age[:, None] + random.normal(size=(3000, 2))
    eraser, old = ff.Eraser().fit(rows[:2000], age[:2000]), 2000 + np.flatnonzero(age[2000:] > 0.5)
    assert rows[old].mean() > 1 and abs(eraser.transform(rows[old], age[old]).mean()) < 0.2


def test_later_attributes_are_matched_by_name_and_counted():
    rows, groups, label = blobs(600)
    eraser = ff.Eraser().fit(rows, sensitive={"a": groups, "b": label})
    orders = {"a": groups, "b": label}, {"b": label, "a": groups}
    assert np.array_equal(*(eraser.transform(rows + 1, each) for each in orders))
    with pytest.raises(ValueError, match=r"attributes were \['a', 'b'\]"):
        eraser.transform(rows, groups)
    with pytest.raises(ValueError, match="have 3 columns, and the eraser was fitted on 12"):
        eraser.transform(ff.Embedding(range(600), rows[:, :3]))
    apart = {"a": np.where(label, groups, np.nan), "b": np.where(label, np.nan, groups)}
    with pytest.raises(ValueError, match="no row has both a vector and every attribute"):
        eraser.fit(rows, sensitive=apart)


def test_a_stranger_who_equals_a_fitted_row_by_chance_does_not_get_its_result():
    rows = np.random.default_rng(0).integers(30, size=(600, 2))
    groups, eraser = rows[:, 0] // 15, ff.Eraser()
    released = eraser.fit_transform(rows, groups)
    assert (eraser.transform(rows[1:], groups[1:]) == released[1:]).all(axis=1).mean() < 0.2


def test_a_saved_eraser_is_private_and_holds_no_guess(tmp_path):
    rows, groups, _ = blobs(400)
    eraser = ff.Eraser().fit(rows, np.where(np.arange(400) < 100, np.nan, groups))
    eraser.save(tmp_path / "eraser.npz")
    assert os.name != "posix" or (tmp_path / "eraser.npz").stat().st_mode & 0o777 == 0o600
    assert np.array_equal(ff.load(tmp_path / "eraser.npz").transform(rows), eraser.transform(rows))
    assert np.array_equal(np.load(tmp_path / "eraser.npz")["before"], rows[100:])


@pytest.mark.parametrize("name", ["eraser-format-1", "eraser-scores-format-1", "eraser-format-2"])
def test_saved_erasers_open_and_protect_by_the_deal(name):
    eraser, random = ff.load(FILES / f"{name}.npz"), np.random.default_rng(1)
    assert np.array_equal(eraser.fitted_.before, np.load(FILES / f"{name}.npz")["before"])
    assert "Proved" in eraser.summary() and ("leak" in eraser.summary()) == name.endswith("1")
    groups = random.integers(2, size=1500)
    rows = random.normal(size=(1500, eraser.n_features_in_))
    rows[:, 0] += 3 * (groups == 0)
    moved = eraser.transform(rows, np.array(["a", "b"])[groups])
    assert trees(rows, groups) > 0.9 and blind(trees(moved, groups))


def test_the_summary_says_what_is_proved_and_what_it_cost_each_group(fitted):
    summary = fitted[0].summary()
    assert "Proved" in summary and "% for attribute x" in summary and "% for attribute y" in summary
    assert "Not proved" in ff.Eraser(0.9).fit(*blobs(200)[:2]).summary()
    rows, groups = np.random.default_rng(0).normal(size=(1000, 64)), np.arange(1000) % 25
    assert "close to random" in ff.Eraser(kinds="groups").fit(rows, groups).summary()
    assert "close to random" not in summary
    summary = ff.Eraser().fit(rows[:, :1], rows[:, 1]).summary()
    assert "inside a bin nothing is proved" in summary and "the mean score moved by" in summary


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_own_checks():
    assert sum(result["status"] == "passed" for result in check_estimator(ff.Eraser())) > 40


def test_the_label_is_never_taken_for_the_attribute():
    rows, groups, label = blobs(400)
    inner = make_column_transformer((ff.Eraser(), [0, 1]))
    for steps in [ff.Eraser(), LogisticRegression()], [StandardScaler(), ff.Eraser()], [inner]:
        with pytest.raises(ValueError, match="eraser__sensitive"):
            make_pipeline(*steps).fit(rows, label)
    pipeline = make_pipeline(ff.Eraser(), LogisticRegression())
    assert pipeline.fit(rows, label, eraser__sensitive=groups).score(rows, label) > 0.9


def test_a_pipeline_routes_shuffled_series_to_fit_and_transform():
    pd = pytest.importorskip("pandas")
    rows, groups, _ = blobs(2000)
    frame = pd.DataFrame(rows).add_prefix("c").assign(group=groups)
    train, test = train_test_split(frame, test_size=0.5, random_state=0)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), ff.Eraser())
        fitted = pipeline.fit_transform(train.iloc[:, :-1], sensitive=train.group)
        later = pipeline.transform(test.iloc[:, :-1], sensitive=test.group)
    assert blind(probe(fitted, train.group.to_numpy()), 0.09)
    scaled = pipeline[0].transform(test.iloc[:, :-1])
    assert np.array_equal(later, pipeline[1].transform(scaled, test.group.to_numpy()))


def test_a_frames_columns_are_all_kept_in_their_order(tmp_path):
    pd = pytest.importorskip("pandas")
    rows, groups, _ = blobs(300, 3)
    frame = pd.DataFrame(
        {"income": np.arange(300) + 20_000, "v2": rows[:, 0] + 50, "v1": rows[:, 1]}
    )
    eraser = ff.Eraser().set_output(transform="pandas")
    erased = eraser.fit_transform(frame, sensitive=groups)
    assert erased.columns.tolist() == frame.columns.tolist()
    assert np.allclose(erased.mean(), frame.mean(), atol=0.5)
    eraser.save(tmp_path / "eraser.npz")
    with pytest.raises(ValueError, match="same order"):
        ff.load(tmp_path / "eraser.npz").transform(frame[frame.columns[::-1]], groups)
    with_ids = frame.rename(columns={"income": "id", "v1": "a", "v2": "b"})
    with pytest.raises(ValueError, match="same order"):
        ff.Eraser().fit(with_ids, groups).transform(with_ids[["id", "a", "b"]])
    named = frame.set_axis([f"n{row}" for row in range(300)])
    by_id = pd.Series(groups, named.index)[::-1]
    assert np.array_equal(eraser.fit_transform(named, sensitive=by_id), erased)
