from sqlalchemy import select
from sqlalchemy.orm import Session

from rl import Files
from rl.runtime.manifest import MANIFEST_FILE, Manifest
from service.backends import Backends
from service.errors import NotFoundError
from service.policies.models import PolicyRecord


def find(session: Session, policy_id: str) -> PolicyRecord:
    if policy := session.scalar(select(PolicyRecord).where(PolicyRecord.id == policy_id)):
        return policy
    raise NotFoundError("policy", policy_id)


def read_files(backends: Backends, policy_id: str) -> Files:
    with backends.database.read() as session:
        keys = find(session, policy_id).keys
    return backends.storage.get(keys)


def manifest_in(files: Files) -> Manifest:
    return Manifest.model_validate_json(files[MANIFEST_FILE])
