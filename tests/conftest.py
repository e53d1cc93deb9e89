from hypothesis import settings

from hopsage.console import compiling

settings.register_profile("hopsage", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("hopsage")

compiling.said = True  # or it would land in the output of whichever test first met an empty cache
