"""What the API refuses. The limits on a job's size are in `rl.catalog.limits`."""

from rl.catalog import limits as job_limits

MAX_ACT_BODY_BYTES = 2**25
MAX_UPLOAD_BYTES = 2**29
MAX_BODY_BYTES = 2**20
MAX_OBSERVATIONS_PER_REQUEST = 10_000
MAX_ACTION_VALUES_PER_REQUEST = 2**22
MAX_BODY_PAUSE_SECONDS = 10
MAX_REVISIONS_PER_DEPLOYMENT = 1000
MAX_CACHED_POLICY_BYTES = 2**27
MAX_CACHED_DEPLOYMENT_BYTES = 2**30
MAX_DEPLOYMENTS_IN_METRICS = 200
MAX_PAGE_SIZE = 1000
MAX_WAIT_SECONDS = 3600
MAX_LOG_BYTES_PER_ATTEMPT = 2**20
MAX_ATTEMPTS_WITHOUT_PROGRESS = 3


def all_limits() -> dict[str, float]:
    return {name.lower(): value for name, value in (globals() | vars(job_limits)).items() if name.startswith("MAX_")}
