"""A baseline behind FastAPI, with the routes of `hopsage serve`: python -m sides.baseline_server MODEL

Answers are worked out on the event loop with one thread for matrices, which for such short work beats handing it over.
"""

import json
import os
import sys
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import JSONResponse
from sides.baselines import load
from sides.listening import listen
from threadpoolctl import threadpool_limits

app, model, log = FastAPI(), load(sys.argv[1]), Path(sys.argv[1], "log").open("a")  # noqa: SIM115


def items(columns):
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return JSONResponse({"items": [dict(zip(columns, row, strict=True)) for row in rows]})


@app.get("/similar")
async def similar(item_id: str):
    return items(model.similar_items([item_id]))


@app.get("/recommend")
async def recommend(user_id: str):
    return items(model.recommend([user_id]))


@app.get("/embed")
async def embed(node_id: int):
    return items(model.embeddings([node_id]))


@app.get("/predict")
async def predict(node_id: int | None = None, source: int | None = None, target: int | None = None):
    return items(model.predict([{"source": source, "target": target} if node_id is None else node_id]))


@app.post("/interactions")
@app.post("/edges")
async def update(rows: list[dict]):
    """Like hopsage, it answers once the change is on the disk."""
    model.update(rows)
    print(json.dumps(rows), file=log, flush=True)
    os.fsync(log.fileno())
    return {}


with threadpool_limits(1):
    listen(app)
