"""A small service of your own that asks a deployment what to order.

uvicorn --app-dir examples purchasing:app --port 8001
curl localhost:8001/orders --json '{"shop": "north", "on_shelf": 3, "on_the_way": [4, 5, 4]}'
"""

import logging
import os

import httpx
from fastapi import FastAPI
from pydantic import BaseModel, NonNegativeInt

BASE_STOCK, MAX_ORDER = 25, 20

key = os.environ.get("RLYARD_KEY")
# One client for all requests, so that its connections are reused.
rlyard = httpx.Client(
    base_url=os.environ.get("RLYARD_URL", "http://localhost:8000"),
    headers={"Authorization": f"Bearer {key}"} if key else {},
    timeout=2,
)
logger = logging.getLogger(__name__)
app = FastAPI(title="Purchasing")


class Stock(BaseModel):
    shop: str
    on_shelf: NonNegativeInt
    on_the_way: tuple[NonNegativeInt, NonNegativeInt, NonNegativeInt]


class Order(BaseModel):
    quantity: int
    decided_by: str


@app.post("/orders")
def order(stock: Stock) -> Order:
    observation = [stock.on_shelf, *stock.on_the_way]  # Just as the simulator emits it.
    # The routing key keeps each shop on one side of a canary.
    request = {"observation": observation, "routing_key": stock.shop}
    try:
        answer = rlyard.post("/v1/deployments/inventory/act", json=request).raise_for_status().json()
    except httpx.HTTPError as error:
        logger.warning("The old rule decides, because the policy gave no answer: %s", error)
        return Order(quantity=min(max(BASE_STOCK - sum(observation), 0), MAX_ORDER), decided_by="base-stock rule")
    return Order(quantity=answer["action"], decided_by=answer["policy_id"])
