"""A model's vectors, computed by MapReduce on Apache Spark."""
