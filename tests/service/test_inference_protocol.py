"""The Open Inference Protocol, with Triton's own client."""

from contextlib import closing

import numpy as np
import onnxruntime
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, triton_to_np_dtype

SPECS = {
    "plain": {"env": "Cue-v0", "algorithm": "ppo"},
    "nested": {"env": "Cue-v0", "env_params": {"observations": "nested", "actions": "box"}},
    "masked": {"env": "Masked-v0"},
    "image": {"env": "Spot-v0"},
}


@pytest.fixture(scope="module")
def policies(service):
    return {name: service.train(**spec, steps=1, deploy=f"v2-{name}")["policy_id"] for name, spec in SPECS.items()}


@pytest.fixture
def client(service, policies):
    with closing(triton.InferenceServerClient(f"127.0.0.1:{service.port}")) as client:
        yield client


def tensor(name, datatype, values, binary):
    return triton.InferInput(name, list(values.shape), datatype).set_data_from_numpy(values, binary_data=binary)


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("kind", SPECS)
def test_the_client_reads_the_metadata_and_gets_the_onnx_files_outputs(service, client, policies, kind, binary):
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.is_model_ready(f"v2-{kind}")
    assert client.get_server_metadata()["name"] == "rlyard"
    metadata, graph = (
        client.get_model_metadata(f"v2-{kind}"),
        onnxruntime.InferenceSession(service.onnx(policies[kind])),
    )
    for listed, actual in [(metadata["inputs"], graph.get_inputs()), (metadata["outputs"], graph.get_outputs())]:
        assert [(each["name"], each["shape"][1:]) for each in listed] == [
            (each.name, each.shape[1:]) for each in actual
        ]

    feed = {
        each["name"]: np.ones([3, *each["shape"][1:]], triton_to_np_dtype(each["datatype"]))
        for each in metadata["inputs"]
    }
    # The client itself sends half precision only as binary data.
    inputs = [
        tensor(each["name"], each["datatype"], feed[each["name"]], binary or each["datatype"] == "FP16")
        for each in metadata["inputs"]
    ]
    result = client.infer(f"v2-{kind}", inputs[::-1], request_id="mine", model_version="1")
    for output, expected in zip(graph.get_outputs(), graph.run(None, feed), strict=True):
        np.testing.assert_allclose(result.as_numpy(output.name), expected, atol=1e-5, strict=True)
    assert (result.get_response()["id"], result.get_response()["parameters"]["policy_id"]) == ("mine", policies[kind])


@pytest.mark.parametrize("binary", [True, False])
def test_a_stored_mdp_speaks_in_names(service, client, binary):
    rows = [
        {"state": "é", "action": name, "next_state": "é", "probability": 1, "reward": len(name)} for name in ("a", "bb")
    ]
    service.call("POST", "/v1/environments", 201, json={"id": f"v2-{binary}", "transitions": rows})
    service.train(env=f"v2-{binary}", deploy="v2-named")
    inputs = [tensor("observation", "BYTES", np.array(["é".encode()] * 2, object), binary)]
    result = client.infer("v2-named", inputs, outputs=[triton.InferRequestedOutput("action")])
    assert [(each["name"], each["data"]) for each in result.get_response()["outputs"]] == [("action", ["bb", "bb"])]


def test_the_client_is_told_what_is_wrong(client):
    assert not client.is_model_ready("v2-missing")
    assert not client.is_model_ready("v2-plain", "2")
    with pytest.raises(InferenceServerException, match="nan is no value of its Box space"):
        client.infer("v2-plain", [tensor("observation", "FP32", np.float32([[np.nan]]), binary=True)])


@pytest.mark.parametrize(
    ("change", "detail"),
    [
        ({"name": "obs"}, "inputs: expected observation"),
        ({"shape": [1, 2]}, "expected the shape [1, 1]"),
        ({"shape": [2, 1]}, "expected 2 values; got 1"),
        ({"shape": [10**6, 1]}, "takes 10,000 at once"),
        ({"shape": []}, "inputs[0].shape"),
        ({"data": [[None]]}, "inputs.observation[0]: expected a finite number"),
        ({"data": None, "parameters": {"binary_data_size": 4}}, "with 0 bytes left"),
        ({"datatype": "BYTES"}, "expected FP32; got BYTES"),
        ({"datatype": "FLOAT"}, "inputs[0].datatype"),
    ],
)
def test_a_bad_tensor_is_named(service, policies, change, detail):
    body = {"inputs": [{"name": "observation", "shape": [1, 1], "datatype": "FP32", "data": [0.5]} | change]}
    assert detail in service.refusal("POST", "/v2/models/v2-plain/infer", json=body)
