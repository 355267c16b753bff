"""The usual ways to serve a CartPole policy: python servers.py KIND PORT ONNX_FILE.

Runs in the peers' own virtual environment. Each takes {"observation": [...]} at /act, on loopback, without access logs.
"""

import os
import sys

os.environ.update(ORT_DISABLE_TELEMETRY="1", BENTOML_DO_NOT_TRACK="True", OMP_NUM_THREADS="1")

import numpy as np
import onnxruntime
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel


class Request(BaseModel):
    observation: list[float]


class Answer(BaseModel):
    action: int


class Graph:
    def __init__(self) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(os.environ["ONNX_FILE"], options)

    def act(self, observation: list[float]) -> int:
        return int(self.session.run(["action"], {"observation": np.array([observation], np.float32)})[0][0])


def fastapi_with_onnx(port: int) -> None:
    app, graph = FastAPI(), Graph()

    @app.post("/act")
    async def act(request: Request) -> Answer:
        return Answer(action=graph.act(request.observation))

    uvicorn.run(app, port=port, access_log=False)


def fastapi_with_sb3(port: int) -> None:
    from stable_baselines3 import PPO

    app, model = FastAPI(), PPO("MlpPolicy", "CartPole-v1", device="cpu")

    @app.post("/act")
    def act(request: Request) -> Answer:
        return Answer(action=int(model.predict(np.array(request.observation), deterministic=True)[0]))

    uvicorn.run(app, port=port, access_log=False)


def litserve_with_onnx(port: int) -> None:
    import litserve
    from litserve_api import Policy

    server = litserve.LitServer(Policy(api_path="/act"), accelerator="cpu")
    server.run(host="127.0.0.1", port=port, log_level="warning", generate_client_file=False)


def bentoml_with_onnx(port: int) -> None:
    command = ["bentoml", "serve", "bentoml_service:Policy", "--host", "127.0.0.1", "--port", str(port)]
    os.chdir(sys.path[0])
    os.execv(sys.executable, [sys.executable, "-m", *command])


if __name__ == "__main__":
    kind, port, os.environ["ONNX_FILE"] = sys.argv[1:]
    globals()[kind](int(port))
