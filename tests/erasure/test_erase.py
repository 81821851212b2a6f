import subprocess
import sys

import numpy as np
import pytest
from scipy.stats import rankdata, spearmanr
from sklearn.preprocessing import normalize

import fastfair as ff
from fastfair.erasure import deal, teams
from tests.erasure.inputs import blind, blobs, centred, counts, equations, probe, spheres, trees


@pytest.mark.parametrize("width", [4, 40])
@pytest.mark.parametrize("shares", [(0.6, 0.4), (0.5, 0.3, 0.2)])
def test_a_nonlinear_probe_is_blinded_and_the_label_stays(width, shares):
    rows, groups, label = blobs(width=width, shares=shares)
    original = rows.copy()
    erased = ff.erase(rows, groups)
    assert probe(centred(rows, groups), groups == 0) > 0.9
    assert blind(probe(erased, groups == 0))
    assert probe(erased, label) > 0.9
    assert np.array_equal(rows, original)


@pytest.mark.parametrize("strength", [0.35, 1])
def test_the_means_are_not_equations_in_the_classes(strength):
    rows, groups, _ = blobs(1000, 150)
    assert equations(centred(rows, groups), groups) > 0.9
    assert equations(ff.erase(rows, groups, strength=strength), groups) < 0.65


@pytest.mark.parametrize("strength", [0.2, 0.6, 0.9, 1])
def test_no_strength_writes_a_mark_of_the_group(strength):
    """The groups differ so little that only a mark could be read this well."""
    random = np.random.default_rng(0)
    groups = random.integers(2, size=2000)
    unit = normalize(random.normal(size=(2000, 16)) + 0.05 * groups[:, None])
    flags = random.random((2000, 8)) < 0.4 + 0.03 * groups[:, None]
    tight = unit[random.integers(20, size=2000)] + 1e-5 * unit
    for rows, attack in (unit, spheres), (flags, trees), (tight, trees):
        assert attack(centred(rows, groups), groups) > 0.95
        assert attack(ff.erase(rows, groups, strength=strength), groups) < 0.6


def test_leak_and_price_follow_the_strength():
    rows, groups, _ = blobs(2000)
    results = [ff.erase(rows, groups, strength=s) for s in (0, 0.4, 0.7, 1)]
    assert np.array_equal(results[0], rows)
    assert (np.diff([probe(result, groups) for result in results]) < -0.05).all()
    assert (np.diff([np.square(result - rows).mean() for result in results]) > 0.05).all()


def test_a_difference_in_means_alone_goes_at_low_strength():
    random = np.random.default_rng(0)
    groups = random.integers(2, size=2000)
    rows = random.normal(size=(2000, 10)) + 0.5 * groups[:, None]
    erased = ff.erase(rows, groups, strength=0.34)
    assert probe(rows, groups) > 0.8 and blind(probe(erased, groups))


def test_groups_that_are_only_shifted_are_laid_over_each_other():
    random = np.random.default_rng(0)
    groups, own = random.integers(2, size=1000), random.normal(size=(1000, 3))
    erased = ff.erase(own + 10 * groups[:, None], groups)
    assert np.std(erased - erased.mean(axis=0) - own) < 0.3


def test_fifty_groups_are_hidden_one_by_one():
    random = np.random.default_rng(0)
    groups = random.integers(50, size=3000)
    rows = random.normal(size=(3000, 8)) * (1 + 3 * np.eye(8))[groups % 8]
    rows += 4 * random.normal(size=(50, 8))[groups]
    for given, least, most in (rows, 0.2, 1), (ff.erase(rows, groups, kinds="groups"), 0.002, 0.04):
        nearest = np.argsort(np.square(given[:600, None] - given[600:]).sum(axis=2))[:, 0]
        assert least < np.mean(groups[600:][nearest] == groups[:600]) < most


def test_an_intersection_is_hidden():
    rows, first, second = blobs()
    rows[:, 0] += 6 * (first ^ second) - 6 * second
    assert probe(rows, first ^ second) > 0.95
    assert blind(probe(ff.erase(rows, {"a": first, "b": second}), first ^ second))


@pytest.mark.parametrize("width", [1, 8])
def test_a_number_is_hidden_in_its_tail_and_has_no_trend(width):
    random = np.random.default_rng(0)
    income = random.lognormal(size=6000)
    rows = 0.1 * random.normal(size=(6000, width)) + np.log(income)[:, None]
    erased, rich = ff.erase(rows, income), income > np.quantile(income, 0.96)
    assert trees(rows, rich) > 0.95 and blind(trees(erased, rich), 0.1)
    assert abs(spearmanr(erased[:, 0], income)[0]) < 0.05


def test_known_rows_are_hidden_exactly_and_unknown_ones_in_part():
    rows, groups, label = blobs(3000)
    unknown = np.arange(3000) >= 1800
    erased = ff.erase(rows, np.where(unknown, np.nan, groups))
    assert blind(probe(erased[~unknown], groups[~unknown]))
    assert probe(erased[unknown], groups[unknown]) < 0.62 < 0.9 < probe(rows, groups)
    assert probe(erased, label) > 0.95


@pytest.mark.parametrize("width", [1, 4])
def test_withholding_a_value_is_hidden_too(width):
    rows, groups, withheld = blobs(width=4)
    erased = ff.erase(rows[:, :width], np.where(withheld, np.nan, groups))
    assert probe(rows[:, :width], withheld) > 0.95 and blind(probe(erased, withheld))


@pytest.mark.parametrize("width", [1, 4])
def test_wrong_guesses_do_not_stand_out_among_the_unknown(width):
    random = np.random.default_rng(0)
    groups = random.integers(2, size=4000)
    rows = random.normal(size=(4000, width)) + 2 * groups[:, None] / width**0.5
    erased = ff.erase(rows, np.where(np.arange(4000) < 2000, np.nan, groups))
    before, after = (np.corrcoef(x[:2000].sum(axis=1), groups[:2000])[0, 1] for x in (rows, erased))
    assert before > 0.65 and abs(after) < (0.55 if width == 1 else 0.1)


def test_the_sides_of_a_model_are_dealt_apart():
    rows, groups, _ = blobs(600)
    sides = np.arange(600) >= 200 + 200 * groups
    model = ff.Embedding(range(600), rows + 100 * sides[:, None], sides=sides)
    assert np.array_equal(ff.erase(model, groups).vectors[:, 0] > 50, sides)


@pytest.mark.parametrize("width", [1, 3])
def test_whole_numbers_and_codes_keep_their_values_and_the_rest_their_range(width):
    random = np.random.default_rng(0)
    groups = random.integers(2, size=600)
    rows = (random.random((600, width)) + groups[:, None]) / 2
    for exact in np.round(rows * 1e5), np.floor(rows * 30) / 7:
        eraser = ff.Eraser()
        erased = eraser.fit_transform(exact, groups)
        assert np.array_equal(np.sort(erased, axis=0), np.sort(exact, axis=0))
        assert np.isin(eraser.transform(exact + 1, groups), exact).all()
    age = rows[:, 0] + random.normal(0, 0.1, 600)
    skewed, eraser = rows**20, ff.Eraser()
    for erased in eraser.fit_transform(skewed, age), eraser.transform(skewed / 2, age):
        assert (erased >= skewed.min(axis=0)).all() and (erased <= skewed.max(axis=0)).all()


def test_rows_of_length_one_keep_it():
    rows, groups, _ = blobs(600)
    rows, eraser = normalize(rows), ff.Eraser()
    fitted = eraser.fit_transform(rows[:400], groups[:400])
    np.testing.assert_allclose(np.linalg.norm(fitted, axis=1), 1, atol=1e-5)
    later = np.linalg.norm(eraser.transform(rows[400:], groups[400:]), axis=1)
    assert np.isclose(later, 1).mean() > 0.9  # the others were cut to a column's fitted range


def test_counts_and_flags_stay_valid_rows():
    rows, groups = counts()
    rows[:200] = 0
    erased = ff.erase(rows, groups)
    assert sorted(map(tuple, erased)) == sorted(map(tuple, rows))
    assert trees(rows, groups) > 0.8 and blind(trees(erased, groups))
    mixed = ff.erase(np.column_stack([blobs()[0], rows / 7]), groups)
    assert sorted(map(tuple, mixed[:, 12:])) == sorted(map(tuple, rows / 7))


@pytest.mark.parametrize("strength", [0.5, 1])
def test_scores_keep_their_order_in_each_group(strength):
    random = np.random.default_rng(0)
    groups = np.arange(4000) // 2 % 2
    scores = random.normal(size=4000) + 3 * groups
    erased = ff.erase(scores, groups, strength=strength)
    assert erased.shape == scores.shape
    gap = erased[groups == 1].mean() - erased[groups == 0].mean()
    assert gap == pytest.approx(3 * (1 - strength), abs=0.2)
    for group in 0, 1:
        assert (np.diff(erased[groups == group][np.argsort(scores[groups == group])]) >= 0).all()


def test_a_scores_rank_says_nothing_and_it_moves_no_further_than_needed():
    random = np.random.default_rng(0)
    groups = np.arange(4000) // 2 % 2
    scores = random.normal(size=4000) + 3 * groups
    erased = ff.erase(scores, groups)
    on_a_grid = np.empty(4000)
    for group in 0, 1:
        on_a_grid[groups == group] = rankdata(scores[groups == group]) + group / 2
    alternating = [np.mean(np.diff(groups[np.argsort(s)]) != 0) for s in (on_a_grid, erased)]
    assert alternating[0] == 1 and blind(alternating[1], 0.03)
    assert np.std(erased - (scores - 3 * groups)) < 0.1


def test_same_bytes_on_any_thread_count(monkeypatch):
    for module in deal, teams:
        monkeypatch.setattr(module, "cell_size", lambda count: 300)
    rows, groups, _ = blobs(4200, 33)
    groups = np.where(np.arange(4200) % 4, groups, np.nan)
    one, three = (ff.erase(rows, groups, threads=threads) for threads in (1, 3))
    assert one.tobytes() == three.tobytes() != ff.erase(rows, groups, seed=1).tobytes()


def test_amounts_keep_their_zeros():
    rows, groups, _ = blobs()
    rows[:, 1] = rows[:, 1].clip(0)
    for erased in ff.erase(rows, groups)[:, 1], ff.erase(rows[:, 1], groups):
        assert np.array_equal(np.sort(erased), np.sort(rows[:, 1]))


def test_sorted_rows_are_reported(recwarn):
    rows, groups, _ = blobs()
    ff.erase(rows, groups)
    assert not recwarn
    order = np.argsort(rows[:, 3])
    for given in rows[order], rows[order, 3]:
        with pytest.warns(UserWarning, match="sorted by a column"):
            ff.erase(given, groups[order])


def test_odd_scales_and_constants():
    rows, groups, _ = blobs()
    scales = np.logspace(-100, 100, 12)
    odd = (rows + 1e3) * scales
    odd[:, 3] = 7
    erased = ff.erase(odd, groups)
    assert (erased[:, 3] == 7).all()
    varying = np.delete(erased / scales, 3, axis=1) - 1e3
    assert blind(probe(varying, groups)) and np.corrcoef(varying[:, 0], rows[:, 0])[0, 1] > 0.5


def test_zero_rows_stay_and_are_reported_if_they_point_to_a_group(recwarn):
    rows, groups, _ = blobs(800)
    rows[:40] = 0
    assert np.array_equal(ff.erase(rows, groups).any(axis=1), rows.any(axis=1))
    assert not recwarn
    rows[np.flatnonzero(groups)[:80]] = 0
    with pytest.warns(UserWarning, match="isolated nodes, whose rows are zero, have attribute 1"):
        ff.erase(rows, groups)


@pytest.mark.parametrize("shape", [(1, 3), (2, 1), (7, 50), (25, 200), (40, 2)])
@pytest.mark.parametrize("strength", [0.5, 1])
def test_small_and_repeated_inputs_stay_finite(shape, strength):
    groups = np.arange(shape[0]) % 2
    for rows in (np.random.default_rng(0).normal(size=shape), np.ones(shape) * groups[:, None] + 1):
        eraser = ff.Eraser(strength)
        assert np.isfinite(eraser.fit_transform(rows, groups)).all()
        assert np.isfinite(eraser.transform(rows + 1)).all()


def test_frames_come_back_with_their_ids_and_types():
    pd, pl, pa = (pytest.importorskip(name) for name in ("pandas", "polars", "pyarrow"))
    rows, groups, _ = blobs(300, 4)
    ids = [f"n{row}" for row in range(300)]
    columns = {"v2": rows[:, 2], "id": ids, "v0": rows[:, 0], "v1": rows[:, 1].round().astype(int)}
    group_of = dict(zip(ids[::-1], groups[::-1], strict=True))
    frames = [pd.DataFrame(columns), pl.DataFrame(columns), pa.table(columns)]
    for frame in frames:
        erased = ff.erase(frame, group_of)
        assert type(erased) is type(frame) and np.asarray(erased["id"]).tolist() == ids
        assert sorted(np.asarray(erased["v1"])) == sorted(columns["v1"])
        assert np.asarray(erased["v1"]).dtype.kind == "i"
        assert 0.8 < np.corrcoef(erased["v0"], columns["v0"])[0, 1] < 1
        assert np.mean(np.asarray(erased["v2"]) == columns["v2"]) < 0.05
    indexed = frames[0].set_index("id")
    assert ff.erase(indexed, group_of).equals(ff.erase(frames[0], group_of).set_index("id"))
    series = ff.erase(indexed["v2"], group_of)
    assert series.name == "v2" and series.index.equals(indexed.index)
    assert np.array_equal(series, ff.erase(rows[:, 2], groups))


def test_no_column_of_a_frame_slips_through_and_no_series_is_misjoined():
    pd = pytest.importorskip("pandas")
    rows, groups, _ = blobs(300, 3)
    shuffled = np.random.default_rng(0).permutation(300)
    frame = pd.DataFrame({"id": shuffled, "a": rows[:, 1] + 3 * groups, "sex": groups})
    for given, sensitive, message in [
        (frame[["id", "a"]].rename(columns={"id": "salary"}), groups, "may or may not hold ids"),
        (frame[["id", "a"]].assign(vector=list(rows)), groups, "'a' is not part of the vectors"),
        (frame[["id", "a"]], frame.sex, "to go by position"),
    ]:
        with pytest.raises(ValueError, match=message):
            ff.erase(given, sensitive)
    frame = frame.assign(id=shuffled + 1000, flag=pd.array(rows[:, 0] > 3, "boolean"))
    erased = ff.erase(frame[["id", "a", "flag"]], frame.sex)
    assert abs(erased.a.corr(frame.sex)) < 0.2 and erased.flag.dtype == "boolean"
    assert np.stack(ff.erase(frame[["id"]].assign(v=list(rows)), groups).v).shape == (300, 3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"strength": 1.5}, "strength must be a number from 0 to 1"),
        ({"strength": float("nan")}, "strength must be"),
        ({"strength": True}, "strength must be"),
        ({"seed": -1}, "seed must be"),
        ({"sensitive": None}, "nothing to erase"),
        ({"sensitive": [0, 1]}, "one value for each of the 4 nodes"),
        ({"vectors": np.full((4, 2), np.nan)}, "NaN"),
        ({"vectors": np.eye(40), "sensitive": [f"g{i // 2}" for i in range(40)]}, "nearly ids"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        ff.erase(**{"vectors": np.eye(4), "sensitive": [0, 0, 1, 1]} | change)


def test_erasing_does_not_load_scikit_learn():
    code = (
        "import sys, fastfair as f; f.erase([1, 2], 2 * ['a']); assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_text_column_of_categories_is_not_handed_back_unerased():
    pd = pytest.importorskip("pandas")
    groups = np.arange(400) % 2
    frame = pd.DataFrame(np.random.default_rng(0).random((400, 3)))
    with pytest.raises(ValueError, match="'title' is not part of the vectors"):
        ff.erase(frame.assign(title=np.where(groups, "Mr", "Ms")), groups)
