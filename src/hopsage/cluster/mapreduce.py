"""The order of the jobs. For each layer: project every node; then join on neighbours, and pool."""

from functools import partial

from pyspark.sql import SparkSession

from hopsage.cluster import tasks
from hopsage.cluster.blocks import first_alike
from hopsage.cluster.flow import Flow
from hopsage.cluster.job import Job


def run(spark: SparkSession, job: Job) -> list[str]:
    """The names of the files that the last job has written, in row order."""
    trained, plan = tasks.opened(job)
    count = len(trained.graph.subjects if trained.ranker else trained.graph.adjacency)
    flow = Flow(spark, job.scratch, count, tasks.block_size(job))
    first = vectors = flow.encoded("vectors-0", partial(tasks.encode, job))
    sampled: dict[int, tuple[str, str | None]] = {}
    for at, layer in enumerate(plan.layers):
        assert plan.neighborhoods is not None
        hop = first_alike(plan.neighborhoods, len(plan.layers) - 1 - at)
        if hop not in sampled:
            sampled[hop] = flow.sampled(f"blocks-{hop}", partial(tasks.sample, job, hop))
        blocks, pieces = sampled[hop]

        messages = [
            flow.mapped(f"messages-{at}", partial(tasks.project, job, at), vectors) if layer.project else vectors
        ]
        if pieces:
            messages.append(flow.joined(f"sums-{at}", tasks.add_up, pieces, messages, None))
        own = first if plan.restarts else vectors
        apart = own not in messages
        pool = partial(tasks.pool, job, at, apart)
        spent = {vectors, *messages}
        vectors = flow.joined(f"vectors-{at + 1}", pool, blocks, messages, own if apart else None)
        flow.drop(spent - {first} if plan.restarts else spent)
    return flow.exported(partial(tasks.export, job), vectors)
