"""Training a recommender: its network, then the blend's scorers, then a check that the result is worth having."""

from dataclasses import replace
from functools import partial

import numpy as np

from hopsage.adjacency.edges import Edges
from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Floats
from hopsage.features.schema import FeatureSchema
from hopsage.models.catalogue import extras_of
from hopsage.models.fitting import TOO_SMALL, Callback, Conclusion, Fit, fit
from hopsage.models.graph import Graph
from hopsage.models.trained import Trained
from hopsage.ranking.content import Content
from hopsage.ranking.knowledge import Knowledge
from hopsage.ranking.late import adjusted_taste, convolved
from hopsage.ranking.links import cosines
from hopsage.ranking.scorer import Scorer
from hopsage.settings import Settings
from hopsage.training.blending import teach_blend
from hopsage.training.recommending import K, Recommending

_COLLAPSED = 0.99


def learn_recommendations(graph: Graph, settings: Settings, callback: Callback) -> Trained:
    unconvolved = {"form": "linear", "fanouts": ()} if settings.form == "late" else {}
    trained = fit(
        graph, [settings.model_copy(update=unconvolved)], Recommending, partial(_conclude, settings), callback
    )
    return replace(trained, settings=settings, networks=[trained.networks[0] | {"changes": unconvolved}])


def _conclude(
    settings: Settings, best: Fit[Recommending], vectors: Floats, graph: Graph, schema: FeatureSchema
) -> Conclusion:
    task, content = best.task, Content.of(schema, graph.subjects.columns)

    def knowledge(edges: Edges, adjacency: Adjacency, vectors: Floats, taste: Floats | None) -> Knowledge:
        after = convolved(vectors, adjacency, content, settings)
        if taste is not None and after is not vectors:
            taste = adjusted_taste(taste, vectors, after, adjacency.degrees(np.arange(len(vectors))))
        return Knowledge.of(edges, adjacency, after, taste, content)

    known = knowledge(graph.edges, graph.adjacency, vectors, task.taste)
    for_you, related, figures = Scorer.untrained(), Scorer.untrained(), {}
    if best.outcome.figure is not None:
        figures = {"embedding": best.outcome.figure, "popular": task.popular_figure}
        if settings.ranker:
            for_you, related, judged = teach_blend(knowledge(*task.rehearsal()), task.holdout, settings.random_state, K)
            figures = judged or figures
    verdict = f"validation {task.measure}: {', '.join(f'{name} {figure:.4f}' for name, figure in figures.items())}"
    extras = extras_of(known, for_you, related)
    return Conclusion(extras, verdict if figures else TOO_SMALL, _warnings(known, figures), known.vectors)


def _warnings(known: Knowledge, figures: dict[str, float]) -> list[str]:
    warnings, sold = [], np.random.default_rng(0).permutation(np.flatnonzero(known.users_of))[:10_000]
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
