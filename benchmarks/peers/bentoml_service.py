"""For `servers.py`. BentoML's worker process imports it."""

import bentoml
from servers import Graph


@bentoml.service(workers=1, logging={"access": {"enabled": False}})
class Policy:
    def __init__(self) -> None:
        self.graph = Graph()

    @bentoml.api
    async def act(self, observation: list[float]) -> dict[str, int]:
        return {"action": self.graph.act(observation)}
