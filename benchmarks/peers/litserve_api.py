"""For `servers.py`. LitServe's worker process imports it."""

import litserve
from servers import Graph


class Policy(litserve.LitAPI):
    def setup(self, device: str) -> None:
        self.graph = Graph()

    def predict(self, request: dict[str, list[float]]) -> dict[str, int]:
        return {"action": self.graph.act(request["observation"])}
