"""Training a recommender: its network, then the blend's scorers, then a check that the result is worth having."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch

from hopsage.adjacency.edges import Edges
from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Floats
from hopsage.models.graphs.folding import folded
from hopsage.models.graphs.graph import Graph
from hopsage.models.graphs.schemas import GraphSchema
from hopsage.models.learning.events import with_events
from hopsage.models.learning.fitting import TOO_SMALL, Callback, Conclusion, Fit, fit
from hopsage.models.stored.trained import Trained
from hopsage.nn.inputs import Inputs, Part
from hopsage.ranking.content import Content
from hopsage.ranking.knowledge import Knowledge
from hopsage.ranking.late import finished
from hopsage.ranking.links import cosines
from hopsage.ranking.methods import Ranker
from hopsage.ranking.profile import Profile
from hopsage.ranking.scorer import Scorer
from hopsage.sampling.events import Events
from hopsage.sampling.histories import Histories
from hopsage.sampling.keys import generator, subkey
from hopsage.search.index import Index
from hopsage.settings import Settings
from hopsage.training.blending import teach_blend
from hopsage.training.profiling import fit_profile
from hopsage.training.recommending import K, Recommending

_COLLAPSED = 0.99
_PROFILED = 500_000


def learn_recommendations(graph: Graph, settings: Settings, callback: Callback) -> Trained:
    unconvolved = {"form": "linear", "fanouts": ()} if settings.form == "late" else {}
    graph, events = with_events(folded(graph), settings)
    task_for = partial(Recommending, events=events)
    conclude = partial(_conclude, settings, events)
    trained = fit(graph, [settings.model_copy(update=unconvolved)], task_for, conclude, callback)
    return replace(trained, settings=settings, networks=[trained.networks[0] | {"changes": unconvolved}])


def _conclude(
    settings: Settings, events: Events, best: Fit[Recommending], vectors: Floats, graph: Graph, schema: GraphSchema
) -> Conclusion:
    task, content = best.task, Content.of(schema.nodes["item"], graph.subjects.columns)

    def knowledge(edges: Edges, adjacency: Adjacency, vectors: Floats, taste: Floats | None) -> Knowledge:
        after, taste = finished(vectors, taste, adjacency, content, settings)
        index = Index.build(after, settings.index, settings.random_state)
        return Knowledge.of(edges, adjacency, events, after, taste, content, index)

    known = knowledge(graph.edges, graph.adjacency, vectors, task.taste)
    for_you, related, figures = Scorer.untrained(), Scorer.untrained(), {}
    if best.outcome.figure is not None:
        figures = {"embedding": best.outcome.figure, "popular": task.popular_figure}
        if settings.ranker:
            for_you, related, judged = teach_blend(knowledge(*task.rehearsal()), task.holdout, settings.random_state, K)
            figures = judged or figures
    verdict = f"validation {task.measure}: {', '.join(f'{name} {figure:.4f}' for name, figure in figures.items())}"
    profile = profile_of(known, graph, schema, settings)
    warnings = _warnings(known, figures)
    if profile is None and schema.nodes["user"].columns:
        warnings.append(
            "The users' columns say nothing of what they want, so a user with no history gets popular items."
        )
    ranker = Ranker(known, for_you, related, subkey(settings.random_state, "pixie"), profile)
    return Conclusion({"taste": task.taste}, verdict if figures else TOO_SMALL, warnings, ranker)


def profile_of(known: Knowledge, graph: Graph, schema: GraphSchema, settings: Settings) -> Profile | None:
    users, features, random = graph.nodes["user"], schema.nodes["user"], generator(settings.random_state, "profile")
    if not features.columns:
        return None
    places = np.sort(random.permutation(len(users))[:_PROFILED])
    inputs = Inputs.of([Part(features, users.sheet.take(places), np.arange(len(places)))], len(places), torch.float32)
    histories = Histories.of(known.edges, known.adjacency, users.start + places, known.events, latest=True)
    return fit_profile(inputs, features.vocabulary, histories.only(histories.wanted), known.vectors, random)


def _warnings(known: Knowledge, figures: dict[str, float]) -> list[str]:
    warnings = []
    sold = np.random.default_rng(0).permutation(np.flatnonzero(known.users_of))[:10_000]
    if (alike := np.median(cosines(known.vectors, None, sold, np.roll(sold, 1)))) > _COLLAPSED:
        warnings.append(
            f"Warning: the vectors have collapsed. Two random items typically have a cosine of {alike:.3f}, so the "
            "vectors hardly tell them apart. Try the default preset, a lower learning_rate, or better item columns."
        )
    if figures and (ours := next(iter(figures.values()))) < figures["popular"]:
        warnings.append(
            f"Warning: this model loses to popularity on validation, by {ours:.4f} to {figures['popular']:.4f}. "
            "It needs more training, or the data has too little personal taste in it. Consider method='popular'."
        )
    return warnings
