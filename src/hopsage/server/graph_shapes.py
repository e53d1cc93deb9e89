"""The requests that graph models take, and the rows that they answer with."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from hopsage.server.shapes import MOST_IDS, GraphName, Id, Ids, K, Rows, Shape, Text

Threshold = Annotated[float | None, Field(ge=0, le=1, description="Where a node may have several labels.")]
NodeIds = Annotated[list[Text], Field(min_length=1, max_length=MOST_IDS, description="Repeat it for several nodes.")]


class Asked(Shape):
    unknown: Literal["error", "skip"] = Field("error", description="What to do with an unknown node id.")
    graph: GraphName = None


class VectorOptions(Asked):
    node_type: Text | None = None


class ForVectors(VectorOptions):
    node_id: NodeIds


class LabelOptions(Asked):
    threshold: Threshold = None


class ForLabels(LabelOptions):
    node_id: NodeIds


class AsIfAdded(LabelOptions):
    ids: Ids = Field(min_length=1)
    edges: Rows | dict[Text, Rows] | None = Field(None, description="By relation, if the graph has several.")
    nodes: Rows | dict[Text, Rows] | None = Field(None, description="By type, if the graph has several.")


class LinkOptions(Asked):
    relation: Text | None = None


class ForPair(LinkOptions):
    source: Text
    target: Text


class ForPairs(LinkOptions):
    pairs: Rows = Field(max_length=MOST_IDS, examples=[[{"source": "a", "target": "b"}]])


class ForLinks(LinkOptions):
    node_id: Text
    k: K = 20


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
