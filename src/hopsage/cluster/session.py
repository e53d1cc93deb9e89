"""Starting Spark, and saying in a line why it could not start or finish."""

import os
import re
import shutil
import sys
import warnings
from collections.abc import Generator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from hopsage.errors import HopsageError, missing_extra

try:
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException
    from pyspark.sql import SparkSession
except ImportError as error:
    raise missing_extra("Embedding on Spark", "spark", error) from None

_JAVA = "Install Java 17, as by `apt install openjdk-17-jre-headless`, or point JAVA_HOME at it."
_ON_THIS_MACHINE: dict[str, Any] = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
}
_CAUSE = re.compile(r"(?:Error|Exception): (.+)")


@contextmanager
def session(spark: str | SparkSession) -> Generator[SparkSession]:
    """From a master's address, or the user's own. A session that was running before is left running."""
    if not isinstance(spark, str | SparkSession):
        raise HopsageError(f"spark must be a master, such as 'local[*]', or a SparkSession, not {spark!r}.")
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")  # tasks use only Arrow
            with _opened(spark) as running:
                yield running
    except (PySparkException, Py4JError) as error:
        causes = _CAUSE.findall(text := str(error)) or text.strip().splitlines()[:1]
        raise HopsageError(f"Spark failed: {causes[-1]}") from error


def _opened(spark: str | SparkSession) -> AbstractContextManager[SparkSession]:
    if isinstance(spark, SparkSession):
        return nullcontext(spark)
    if (running := SparkSession.getActiveSession()) is None:
        return _started(spark)
    if running.sparkContext.master != spark:
        raise HopsageError(f"Spark is already running on {running.sparkContext.master}. Stop it, or give that session.")
    return nullcontext(running)


def _started(master: str) -> SparkSession:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=Path(home, "bin") if home else None):
        raise HopsageError(f"Spark needs Java, and there is none {f'in {home}' if home else 'on the PATH'}. {_JAVA}")
    builder = SparkSession.builder.master(master).appName("hopsage")
    if master.startswith("local"):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        builder = builder.config(map=_ON_THIS_MACHINE)
    try:
        return builder.getOrCreate()
    except PySparkException as error:
        if error.getCondition() != "JAVA_GATEWAY_EXITED":
            raise
        raise HopsageError(
            f"Spark could not start on {master!r}. Check that address, and the Java version. {_JAVA}"
        ) from error
