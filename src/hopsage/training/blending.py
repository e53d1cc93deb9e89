"""Teaching the blend's two scorers, on interactions that neither the vectors nor the graph had seen."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch

from hopsage.kernels.threads import meanwhile
from hopsage.ranking.knowledge import Knowledge
from hopsage.ranking.methods import Ranker, Request
from hopsage.ranking.metrics import ndcg
from hopsage.ranking.scorer import Scorer
from hopsage.ranking.signals import EMBEDDING_IF_NEW, NEW, SIGNALS
from hopsage.sampling.holdout import Holdout
from hopsage.sampling.keys import generator
from hopsage.training.lessons import Lessons, for_you_questions, new_item_questions, related_questions
from hopsage.training.optimizer import Adam

_UNITS, _BATCH, _RATE = 64, 128, 0.01
_EPOCHS, _MOST_STEPS = 10, 1000
_FEWEST = 30
"""Questions to learn from, or to judge by. Fewer say too little."""
_LEAN = 5
_JUDGED_SHARE, _MOST_JUDGED = 0.15, 2000


def teach_blend(known: Knowledge, holdout: Holdout, seed: int, k: int) -> tuple[Scorer, Scorer, dict[str, float]]:
    """The scorers of for-you and related lists, and some methods' NDCG on users whom the first did not learn from."""
    random, questions = generator(seed, "blend"), for_you_questions(known, holdout)
    spare = min(int(len(questions.truth) * _JUDGED_SHARE), _MOST_JUDGED)
    spare *= spare >= _FEWEST
    judged, taught = map(questions.take, np.split(np.arange(len(questions.truth)), [spare]))
    lessons = Lessons.of(known, taught, random)
    if len(lessons.credits) >= _FEWEST:
        lessons = lessons.followed_by(Lessons.of(known, taught.as_visits(random), random))
    if holdout.new.any():
        lessons = lessons.followed_by(Lessons.of(known, new_item_questions(known, holdout, random), random))
    related_lessons = Lessons.of(known, related_questions(known, holdout, random), random)
    fitting = meanwhile(partial(fit_scorer, related_lessons, generator(seed, "related")))
    for_you, related = _cautious_of_new(fit_scorer(lessons, random), lessons), fitting()
    ranker = Ranker(known, for_you, related, 0)
    methods = ("blend", "embedding", "popular") if spare else ()
    lists = {method: ranker.lists(judged.queries, Request(k, method)).items for method in methods}
    return for_you, related, {method: ndcg(lists[method], judged.truth, k) for method in lists}


def fit_scorer(lessons: Lessons, random: np.random.Generator) -> Scorer:
    """By softmax over each question's candidates. It starts as the fixed weights. More lessons get more steps."""
    prior = Scorer.untrained()
    if len(lessons.credits) < _FEWEST:
        return prior
    count = len((lessons := lessons.covering_new()).credits)
    sample = lessons.signals[:5000][lessons.present[:5000]]
    typical, spread = sample.mean(0, np.float64).astype(np.float32), sample.std(0)
    varies = spread > 1e-3
    spread = np.maximum(spread, [signal.least_spread for signal in SIGNALS], dtype=np.float32)
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=varies)  # a constant teaches nothing
    signals = torch.from_numpy((lessons.signals - typical) * scale)
    credits = torch.from_numpy(lessons.credits)
    absent = torch.from_numpy(~lessons.present)

    starts = prior.direct * spread, *(random.normal(0, 0.12, shape) for shape in ((len(scale), _UNITS), _UNITS, _UNITS))
    direct, hidden, biases, outputs = weights = [
        torch.tensor(start, dtype=torch.float32, requires_grad=True) for start in starts
    ]
    optimizer = Adam((weight, 1) for weight in weights)
    steps = min(_EPOCHS * count // _BATCH + 20, _MOST_STEPS)
    for step, some in enumerate(torch.from_numpy(random.integers(count, size=(steps, _BATCH)))):
        batch = signals[some].flatten(0, 1)
        scores = (batch @ direct + torch.addmm(biases, batch, hidden).relu_() @ outputs).view(_BATCH, -1)
        loss = -(scores.masked_fill(absent[some], -1e4).log_softmax(1) * credits[some]).sum() / _BATCH
        optimizer.step(loss, _RATE * (1 - step / steps))
    learned = [weight.detach().numpy() for weight in weights]
    return Scorer(learned[0] * scale, learned[1] * scale[:, None], learned[2], learned[3], typical)


def _cautious_of_new(scorer: Scorer, lessons: Lessons) -> Scorer:
    """Lessons on new items come from few of them, and fit those too well. So for such items, lean on the embedding.

    A typical right answer among them keeps its score, and so its place among the other items.
    """
    right = lessons.signals[lessons.right_and_new, EMBEDDING_IF_NEW]
    direct = scorer.direct.copy()
    if len(right):
        direct[[NEW, EMBEDDING_IF_NEW]] += _LEAN * np.array([-right.mean(), 1], np.float32)
    return replace(scorer, direct=direct)
