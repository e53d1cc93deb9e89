"""What the blend's scorers learn from: candidates for held-out questions, with their signals and right answers."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hopsage.arrays import Floats, Ints, Mask
from hopsage.ranking.blend import NEAREST, nearest, with_candidates
from hopsage.ranking.knowledge import Knowledge, Queries
from hopsage.ranking.signals import NEW, SIGNALS, as_if_new
from hopsage.sampling.block import Bags
from hopsage.sampling.holdout import Holdout, successions
from hopsage.search.allowed import Allowed, Eligible

_KEPT = 64
_STRAYS = 8
"""Random items among the candidates. A narrow filter makes any item one, so the scorer must have seen the like."""
_ENOUGH_NEW = 200
_MOST_PAIRS, _MOST_NEW, _MOST_VISITS = 20_000, 6000, 300


@dataclass(frozen=True)
class Questions:
    queries: Queries
    truth: Bags
    eligible: Mask | None = None

    def take(self, some: Ints) -> Self:
        return replace(self, queries=self.queries.take(some), truth=self.truth.take(some))

    def as_visits(self, random: np.random.Generator) -> Self:
        """Some of them with only the last few items of each history, and in half of those a stray glance at another.

        A visitor's history may be far shorter than any user's, and less of a piece.
        """
        some = self.take(random.integers(len(self.truth), size=min(2 * len(self.truth), _MOST_VISITS)))
        items, lengths = some.queries.items, random.geometric(0.5, len(some.truth))
        items = items.where(items.ranks >= np.repeat(items.sizes - lengths, items.sizes))
        strays, seen = random.choice(self.queries.items.places, (len(items), 1)), some.queries.seen
        fresh = ~_among(strays, some.queries.items.beside(some.truth))[:, 0] & (random.random(len(items)) < 0.5)
        glances = Bags.each(strays[:, 0], np.full(len(items), 0.2, np.float32)).where(fresh)
        return replace(some, queries=replace(some.queries, items=glances.beside(items), seen=glances.beside(seen)))


def for_you_questions(known: Knowledge, holdout: Holdout) -> Questions:
    questions = Questions(known.of_users(holdout.users), holdout.truth)
    return questions.take(np.flatnonzero(questions.queries.items.sizes))


def new_item_questions(known: Knowledge, holdout: Holdout, random: np.random.Generator) -> Questions:
    truth = holdout.new_items
    users = random.permutation(np.flatnonzero(truth.sizes))[:_MOST_NEW]
    questions = Questions(known.of_users(holdout.cohort[users]), truth.take(users), holdout.new)
    return questions.take(np.flatnonzero(questions.queries.items.sizes))


def related_questions(known: Knowledge, holdout: Holdout, random: np.random.Generator) -> Questions:
    """With times, each held-out item is the answer for the one before it. With none, all are, for one of the rest."""
    if known.edges.time is None:
        return Questions(known.of_items(holdout.previous), holdout.truth)
    before, after = successions(holdout.previous, holdout.truth), holdout.truth.places
    chosen = random.permutation(np.flatnonzero(before != after))[:_MOST_PAIRS]
    return Questions(known.of_items(before[chosen]), Bags.each(after[chosen]))


@dataclass(frozen=True)
class Lessons:
    """For each question whose candidates hold a right answer: those answers, and a sample of the other candidates."""

    signals: Floats
    """[questions, candidates, signals]"""
    present: Mask
    credits: Floats
    """What each candidate is worth: 0 if it is wrong, and less for each if a question has many right answers."""

    @classmethod
    def of(cls, known: Knowledge, questions: Questions, random: np.random.Generator) -> Self:
        queries, truth, count = questions.queries, questions.truth, len(known.vectors)
        seen = known.banned(queries)
        allowed = Allowed(seen, None if questions.eligible is None else Eligible(questions.eligible))
        given = nearest(known, queries, NEAREST, allowed)
        strays = random.choice(
            count if questions.eligible is None else np.flatnonzero(questions.eligible), (len(given), _STRAYS)
        )
        barred = _among(strays, seen) | (strays[..., None] == given[:, None]).any(2)
        given = np.hstack([given, np.where(barred, -1, strays)])
        key = random.integers(2**62)
        shape = len(given), _KEPT
        lessons = cls(
            np.empty((*shape, len(SIGNALS)), np.float32), np.empty(shape, np.bool_), np.empty(shape, np.float32)
        )

        def keep(part: slice, items: Ints, signals: Floats) -> None:
            own = truth.take(np.arange(part.start, part.stop))
            lines = np.arange(len(items))[:, None]
            right = _among(items, own)
            draws = np.random.default_rng([key, part.start]).random(items.shape)
            kept = lines, np.argpartition(draws - right + 2 * (items < 0), _KEPT)[:, :_KEPT]
            lessons.signals[part], lessons.present[part] = signals[kept], items[kept] >= 0
            lessons.credits[part] = right[kept] / np.sqrt(own.sizes)[:, None]

        with_candidates(known, queries, given, allowed, keep)
        return cls(*(array[lessons.credits.any(1)] for array in vars(lessons).values()))

    @property
    def right_and_new(self) -> Mask:
        return (self.credits > 0) & (self.signals[..., NEW] > 0)

    def covering_new(self) -> Self:
        """Where walks explain everything, a scorer need never learn to rank without them, and then fails on new items.

        So if few lessons are about those, some others are given again, as if they were.
        """
        lessons, some = self, slice(_ENOUGH_NEW)
        for candidates in (True, False) if self.right_and_new.any(1).sum() < _ENOUGH_NEW else ():
            signals = as_if_new(self.signals[some], candidates=candidates)
            lessons = lessons.followed_by(type(self)(signals, self.present[some], self.credits[some]))
        return lessons

    def followed_by(self, more: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(vars(self).values(), vars(more).values(), strict=True)))


def _among(items: Ints, bags: Bags) -> Mask:
    """Whether each of `items`, [bags, any], is in its own line's bag. -1 is in none."""
    return bags.find(np.arange(len(items))[:, None], items) >= 0
