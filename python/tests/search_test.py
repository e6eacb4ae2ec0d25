import itertools
import json
import signal

import numpy as np
import pytest

import posenc

WANTED = np.array([1, 1, 1.5, 1.5, 3, 3, 4.5, 5])
SMALL = {"dim": 16, "trained_length": 64, "length": 256, "population": 12, "rounds": 6}


def distance(policy):
    return np.square(policy.long_factors - WANTED).sum()


def test_improves_repeats_and_shows_progress(capsys):
    fit = posenc.search_long_rope(distance, **SMALL)
    assert f"round 6 of 6: loss {fit.loss:.6g}" in capsys.readouterr().err
    assert distance(fit.policy) == fit.loss < posenc.search_long_rope(distance, **SMALL | {"rounds": 0}).loss
    capsys.readouterr()
    assert posenc.search_long_rope(distance, **SMALL, progress=False).policy == fit.policy
    assert capsys.readouterr() == ("", "")
    assert json.loads(posenc.long_rope_json(fit.policy, 10000))["long_factor"] == fit.policy.long_factors


def test_a_second_stage_keeps_the_long_factors():
    first = posenc.search_long_rope(distance, **SMALL).policy
    second = posenc.search_long_rope(lambda p: sum(p.short_factors), **SMALL | {"length": 64}, previous=first).policy
    assert second.long_factors == first.long_factors


def test_progress_can_stop_it():
    assert posenc.search_long_rope(distance, **SMALL, progress=lambda fit: fit.rounds < 2).rounds == 2


@pytest.mark.parametrize("calls", [0, 5, 30])
def test_ctrl_c_keeps_the_best_so_far(calls):
    losses, count = [], itertools.count()

    def loss(policy):
        if next(count) == calls:
            signal.raise_signal(signal.SIGINT)
        losses.append(distance(policy))
        return losses[-1]

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
    try:
        with pytest.raises(KeyboardInterrupt) as caught:
            posenc.search_long_rope(loss, **SMALL)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert len(losses) == calls
    assert (caught.value.fit and caught.value.fit.loss) == min(losses, default=None)


@pytest.mark.parametrize(
    ("error", "words", "loss", "options"),
    [
        (ZeroDivisionError, "zero", lambda policy: 1 / 0, {}),
        (ZeroDivisionError, "zero", distance, {"progress": lambda fit: 1 / 0}),
        (TypeError, "real number", lambda policy: None, {}),
        (ValueError, "finite", lambda policy: float("nan"), {}),
        (ValueError, "population", distance, {"population": 1}),
        (TypeError, "progress", distance, {"progress": "yes"}),
    ],
)
def test_errors(error, words, loss, options):
    with pytest.raises(error, match=words):
        posenc.search_long_rope(loss, **SMALL | options)
