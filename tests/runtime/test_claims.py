"""The steps of one claim, and the schedule for artifacts that are put off."""

import pytest

from qortex.interop import LeavePending, list_claims
from qortex.interop._claims import Claim
from qortex.interop._consumer import Backoff
from tests.support import Seeds, later

seeds = Seeds()


@pytest.fixture
def claim():
    path, spool = seeds.publish(1), seeds.spool
    spool.prepare(spool.claims)
    return Claim.take(spool, path, path.name, 30)


def test_taking_over_counts_an_attempt_and_starts_a_new_lease(claim):
    Claim.take_over(claim.spool, claim.folder_name, 60)
    [listed] = list_claims(claim.spool)
    assert (listed.name, listed.state, listed.attempt) == (claim.name, "working", 2)
    assert 30 < listed.seconds_left <= 60


def test_only_the_first_of_two_takes_a_claim_over(claim):
    assert Claim.take_over(claim.spool, claim.folder_name, 30).may_be_a_repeat
    assert Claim.take_over(claim.spool, claim.folder_name, 30) is None


def test_expired_claim_is_taken_over_at_once(claim):
    claim.expire()
    assert seeds.drain() == [1]


def test_claim_that_holds_only_its_note_is_cleared_away(claim):
    claim.commit("test", {}, None)
    [artifact] = claim.spool.claims.glob(f"*/{claim.name}")
    artifact.unlink()
    with later():
        assert seeds.drain() == []
    assert seeds.leftovers() == seeds.names("processed") == []


@pytest.mark.parametrize("is_taken", [False, True], ids=["its own name", "its second name"])
def test_artifact_that_was_given_back_just_before_a_crash_comes_once(claim, monkeypatch, is_taken):
    if is_taken:
        seeds.drop(claim.name, n=2)
    monkeypatch.setattr(claim, "drop", lambda: None)
    claim.release()
    with later():
        assert sorted(seeds.drain()) == [1, 2][: 1 + is_taken]


def test_pause_doubles_up_to_its_limit_and_starts_afresh_after_a_clean_round():
    def refused_round():
        backoff.note(["a"], LeavePending())
        return backoff.end_round()

    backoff = Backoff()
    assert [refused_round() for _ in range(9)] == [0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4, 10, 10]
    assert (backoff.end_round(), refused_round()) == (0, 0.1)


def test_later_rounds_go_further_and_try_the_least_recently_tried():
    def refused_round():
        tried = ""
        for name in backoff.in_turn("abcde", str):
            backoff.note([name], LeavePending())
            tried += name
        backoff.end_round()
        return tried

    backoff = Backoff()
    assert [refused_round() for _ in range(4)] == ["a", "a", "ab", "acd"]
