from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spinnhmax.errors import InputError
from spinnhmax.events import Recording, object_array, windows
from spinnhmax.training.folds import Folds, partition
from spinnhmax.training.groups import groups_by_pattern, kinship

rng = np.random.default_rng(0)


def recording(name, ms=100):
    t = np.sort(rng.integers(ms * 1000, size=20 * ms // 10))
    x, y = rng.integers(32, size=(2, len(t)), dtype=np.uint16)
    return Recording(t, x, y, None, 32, 32, name=name, span_us=None)


def cut_up(name, count, step_us=None):
    whole = replace(recording(name, 100 * count), span_us=(0, 100_000 * count))
    return list(windows(whole, 100_000, step_us))


def held_names(X, labels, **keys):
    splits = partition(X, np.array(labels), **keys).splits
    return [sorted(X[at].name for at in np.flatnonzero(split.held)) for split in splits]


def test_folds_are_runs_of_files_in_their_natural_order_and_a_lone_file_always_trains():
    X = [recording(f"a/{number}") for number in (1, 10, 11, 2, 3, 9)] + [recording("b/1")]
    expected = [["a/1", "a/2"], ["a/3", "a/9"], ["a/10", "a/11"]]
    assert held_names(X, [0] * 6 + [1]) == expected


def test_a_copy_of_a_file_shares_its_source():
    first, second = recording("0.csv"), recording("1.csv")
    sources = kinship([first, second, replace(first, name="2.csv", t=first.t + 5)]).sources
    assert sources[0] == sources[2] != sources[1]


@pytest.mark.parametrize(
    "path", ["d/{who}/{what}/{n}.npy", "d/{what}/{who}/{n}.npy", "d/{what}/user_{who}_{n}.npy"]
)
def test_people_are_held_out_whole(path):
    rows = [
        (who, what, n) for who in "abcd" for what in (0, 1) for n in range(ord(who) % 3 + what + 1)
    ]
    X = [recording(path.format(who=who, what=what, n=n)) for who, what, n in rows]
    people, labels, _ = map(np.array, zip(*rows, strict=True))
    splits = partition(X, labels, folds=4).splits
    assert [set(people[split.held]) for split in splits] == [{who} for who in "abcd"]
    assert all((split.seen == ~split.held).all() for split in splits)


def test_groups_that_hold_a_whole_class_are_refused_if_given_and_passed_over_if_guessed():
    names = ["user1/a/0", "user1/a/1", "user1/b/0", "user2/b/0", "user2/c/0", "user2/c/1"]
    X, labels = [recording(name) for name in names], np.array([0, 0, 1, 1, 2, 2])
    assert partition(X, labels).groups is None
    with pytest.raises(InputError, match="no training recording"):
        partition(X, labels, groups=groups_by_pattern(X, r"user(\d)"))


def test_given_groups_may_part_a_recording_s_windows_but_not_a_copy_from_its_original():
    X = cut_up("a", 2) + cut_up("b", 2)
    X.append(replace(X[0], name="copy"))
    splits = partition(X, np.array([0, 0, 1, 1, 0]), groups=[0, 1, 0, 1, 1]).splits
    assert [np.flatnonzero(split.held).tolist() for split in splits] == [[0, 2, 4], [1, 3]]


@settings(max_examples=30)
@given(st.lists(st.lists(st.integers(3, 30), min_size=1, max_size=4), min_size=2, max_size=3))
def test_no_window_trains_beside_a_held_out_one_of_its_recording(classes):
    rows = [
        (window, label, f"{label}/{label}{number}")
        for label, lengths in enumerate(classes)
        for number, count in enumerate(lengths)
        for window in cut_up(f"{label}/{label}{number}", count, step_us=50_000)
    ]
    labels, files = (np.array([row[column] for row in rows]) for column in (1, 2))
    starts = np.array([row[0].start_us for row in rows])
    splits = partition([row[0] for row in rows], labels).splits
    assert sum(split.held.astype(int) for split in splits).max() == 1
    for seen, held in splits:
        assert set(labels[seen]) == set(labels)
        for file in set(files[seen]) & set(files[held]):
            assert len(classes[int(file[0])]) == 1
            apart = starts[seen & (files == file), None] - starts[held & (files == file)]
            assert np.abs(apart).min() >= 200_000


def test_the_splitter_tests_every_window_of_one_recording_a_class():
    X, y = object_array(cut_up("a", 20) + cut_up("b", 20)), np.repeat(["a", "b"], 20)
    tests = [test for _, test in Folds().split(X, y)]
    assert sorted(np.concatenate(tests)) == list(range(40))
    assert Folds().get_n_splits(X, y) == 5
    with pytest.raises(InputError, match="--window-ms"):
        next(Folds().split([recording("a"), recording("b")], ["a", "b"]))


def test_nearly_empty_windows_that_match_by_chance_stay_in_their_groups():
    flicker = recording("flicker").select(slice(1))
    X = [recording("a"), flicker, recording("b"), replace(flicker, t=flicker.t + 7)]
    assert partition(X, np.zeros(4, int), groups=[0, 0, 1, 1]).groups.tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("folds", [2, 3, 5])
def test_a_class_in_two_neighbouring_groups_can_still_be_held_out(folds):
    groups, labels = np.array([0, 1, 2, 3, 4, 5, 0, 1]), np.array([0] * 6 + [1] * 2)
    parts = partition([recording(str(at)) for at in range(8)], labels, folds, groups)
    assert np.sum([held for _, held in parts.splits], axis=0).tolist() == [1] * 8
    for seen, held in parts.splits:
        assert set(labels[seen]) == {0, 1}
        assert not set(groups[seen]) & set(groups[held])


@pytest.mark.parametrize("folds", [2, 3, 5])
def test_many_classes_may_each_have_two_sittings_of_their_own(folds):
    X, labels = [recording(str(at)) for at in range(82)], np.repeat(np.arange(41), 2)
    assert len(partition(X, labels, folds, groups=np.arange(82)).splits) == folds


def test_classes_that_share_few_sittings_are_dealt_to_two_folds():
    groups = [5, 8, 8, 9, 6, 3, 4, 2, 4, 8, 9, 1, 5, 7, 9, 8]
    X, labels = [recording(str(at)) for at in range(16)], np.repeat(np.arange(8), 2)
    assert len(partition(X, labels, 2, groups).splits) == 2


def file_and_copy(count, sparse_events):
    pieces = cut_up("a", count)
    for at in (1, 4):
        pieces[at] = pieces[at].select(slice(sparse_events))
    return pieces, exported(pieces, "b")


@settings(max_examples=30)
@given(st.sampled_from([0, 5]), st.integers(1, 12), st.randoms())
def test_a_file_and_any_part_of_its_copy_are_split_in_time_in_any_order(events, kept, random):
    pieces, copies = file_and_copy(12, events)
    X = pieces + copies[:kept]
    random.shuffle(X)
    parts = partition(X, np.zeros(len(X), int))
    starts = np.array([window.start_us for window in X])
    assert parts.in_time
    for third, (seen, held) in enumerate(parts.splits):
        assert np.array_equal(held, starts // 400_000 == third)
        assert np.abs(starts[seen, None] - starts[held]).min() >= 200_000


@pytest.mark.parametrize("events", [0, 5])
def test_a_copied_nearly_empty_window_goes_to_the_group_of_its_twin(events):
    pieces, copies = file_and_copy(6, events)
    parts = partition(pieces + copies, np.zeros(12, int), groups=[0, 0, 1, 1, 2, 2] + [0] * 6)
    assert parts.groups.tolist() == [0, 0, 1, 1, 2, 2] * 2


def test_files_that_share_only_their_first_window_stay_apart():
    first, second = cut_up("a", 4), cut_up("b", 4)
    second[0] = replace(first[0], name=second[0].name)
    assert kinship(first + second).sources.tolist() == [0, 0, 0, 0, 0, 1, 1, 1]


def exported(pieces, name, shift_us=0):
    return [
        replace(
            piece,
            name=piece.name.replace("a", name, 1),
            t=piece.t + shift_us,
            span_us=(piece.start_us + shift_us, piece.end_us + shift_us),
        )
        for piece in pieces
    ]


def assert_split_in_thirds(X, ranks):
    splits = partition(X, np.zeros(len(X), int)).splits
    assert len(splits) == 3
    for third, (seen, held) in enumerate(splits):
        assert np.array_equal(held, ranks // 10 == third)
        assert np.abs(ranks[seen, None] - ranks[held]).min() == 3


@pytest.mark.parametrize("shift_us", [-600_000, 0, 10**9])
def test_overlapping_exports_are_split_in_time_on_one_clock(shift_us):
    pieces = cut_up("a", 30)
    assert_split_in_thirds(exported(pieces[6:], "b", shift_us) + pieces[:20], np.r_[6:30, 0:20])


def test_two_parts_take_their_clock_from_their_whole():
    pieces = cut_up("a", 30)
    X = pieces[:10] + exported(pieces[10:], "b", -1_000_000) + exported(pieces, "c")
    assert_split_in_thirds(X, np.r_[0:30, 0:30])


def test_a_window_that_repeats_does_not_move_a_copy_s_clock():
    pieces = cut_up("a", 30)
    for at in range(1, 30):
        if at % 3:
            (idle,) = exported(pieces[:1], "a", at * 100_000)
            pieces[at] = replace(idle, name=pieces[at].name)
    assert_split_in_thirds(pieces + exported(pieces, "b"), np.r_[0:30, 0:30])
