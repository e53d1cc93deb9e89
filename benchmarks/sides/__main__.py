"""Run one side of a comparison, and print its figures as JSON: python -m sides MODULE.FUNCTION KEYWORDS_AS_JSON"""

import json
import sys
from pkgutil import resolve_name

print(json.dumps(resolve_name(f"sides.{sys.argv[1]}")(**json.loads(sys.argv[2])), default=float))
