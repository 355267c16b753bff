import psutil
import pytest

from service import limits

pytestmark = pytest.mark.slow


def test_memory_stays_bounded_over_a_thousand_policies(own_service):
    service = own_service
    api = psutil.Process(service.up().pid)
    policy_id = service.train(env="CartPole-v1", params={"critic_hidden": [256, 256]}, steps=1)["policy_id"]
    columns = "job_id, steps, keys, manifest, selection, created_at"
    service.query(
        f"INSERT INTO policies (id, {columns}) "
        "WITH RECURSIVE n(i) AS (SELECT 0 UNION SELECT i + 1 FROM n WHERE i < 999) "
        f"SELECT 'copy' || i, {columns} FROM n, policies WHERE id = '{policy_id}'"
    )
    sizes = []
    for number in range(1000):
        service.act(f"copy{number}", observation=[0, 0, 0, 0])
        sizes.append(api.memory_info().rss)
    print(f"After 1, 300 and 1,000 policies: {[sizes[n] >> 20 for n in (0, 299, 999)]} MiB")
    assert sizes[-1] - sizes[0] < 1.5 * limits.MAX_CACHED_POLICY_BYTES
    assert sizes[-1] - sizes[299] < 0.15 * limits.MAX_CACHED_POLICY_BYTES  # Keeping all would add about a gigabyte.
