"""The requests that graph models take, and the rows that they answer with."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from hopsage.server.shapes import MOST_IDS, GraphName, Id, Ids, K, Rows, Shape, Text

Threshold = Annotated[float | None, Field(ge=0, le=1, description="Where a node may have several labels.")]


class Asked(Shape):
    unknown: Literal["error", "skip"] = Field("error", description="What to do with an unknown node id.")
    graph: GraphName = None


class ForNodes(Asked):
    node_id: list[Text] = Field(min_length=1, max_length=MOST_IDS, description="Repeat it for several nodes.")


class ForVectors(ForNodes):
    node_type: Text | None = None


class ForLabels(ForNodes):
    threshold: Threshold = None


class AsIfAdded(Asked):
    ids: Ids = Field(min_length=1)
    edges: Rows | dict[Text, Rows] | None = Field(None, description="By relation, if the graph has several.")
    nodes: Rows | dict[Text, Rows] | None = Field(None, description="By type, if the graph has several.")
    threshold: Threshold = None


class ForPair(Asked):
    source: Text
    target: Text
    relation: Text | None = None


class ForPairs(Asked):
    pairs: Rows = Field(max_length=MOST_IDS, examples=[[{"source": "a", "target": "b"}]])
    relation: Text | None = None


class ForLinks(Asked):
    node_id: Text
    k: K = 20
    relation: Text | None = None


class Vector(BaseModel):
    node_id: Id
    vector: list[float]


class Label(BaseModel):
    node_id: Id
    label: Any
    probability: float


class Link(BaseModel):
    source: Id
    target: Id
    score: float


class Proposal(Link):
    rank: int
