"""The paths that are recognised before FastAPI routes a request."""

import re

ACT = re.compile(r"/v1/(deployments|policies)/([^/]+)/act")
INFER = re.compile(r"/v2/models/.+/infer")
