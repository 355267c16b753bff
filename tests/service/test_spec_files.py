"""Spec files and options, as people type and save them."""

import pytest

from service.client import bodies
from service.client.errors import ClientError

SPEC = {"env": "CartPole-v1", "name": "no", "steps": 30_000, "params": {"learning_rate": 0.001, "dueling": False}}
YAML = "# A first try\nenv: CartPole-v1\nname: no\nsteps: 3e4\nparams:\n  learning_rate: 1e-3\n  dueling: false\n"
JSON = '{\n\t"env": "CartPole-v1", "name": "no", "steps": 3E4,\n\t"params": {"learning_rate":1e-3, "dueling":false}\n}'


def read(tmp_path, content):
    (file := tmp_path / "spec").write_bytes(content)
    return bodies.read(file)


@pytest.mark.parametrize("text", [YAML, JSON, "---\n" + YAML.replace("3e4", "30_000").replace("false", "False")])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_every_way_to_save_a_spec_reads_the_same(tmp_path, text, encoding, newline):
    assert read(tmp_path, text.replace("\n", newline).encode(encoding)) == SPEC


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"steps: 1\nsteps: 2", 'line 2, column 1: .* duplicate key "steps"'),
        (b'{"steps": 1, "steps": 2}', 'line 1, column 14: .* duplicate key "steps"'),
        (b"params:\n\tgamma: 1", r"line 2, column 1: .*'\\t'"),
        (b"env: a\n---\nenv: b", "another document"),
        (b"env: !!python/object/apply:os.getcwd []", "line 1, column 6"),
        (b"name: caf\xe9 au lait", "in UTF-8"),
        ("env:\xa0CartPole-v1\nseed: 1".encode(), "Line 1 has a no-break space"),
        (b"env:CartPole-v1", "expected fields"),
        (b"", "got nothing"),
    ],
)
def test_a_file_that_is_unclear_is_refused_with_the_cause(tmp_path, content, expected):
    with pytest.raises(ClientError, match=expected):
        read(tmp_path, content)


def test_options_override_single_fields_of_a_file_and_text_stays_as_typed(tmp_path):
    words = ["--params.dueling", "true", "--env-params.map", "a: b #1", "--env-params.code", '"1"', "--seed=7"]
    _, fields = bodies.split(words)
    assert bodies.assign(read(tmp_path, YAML.encode()), fields, name=None, env="Acrobot-v1") == SPEC | {
        "env": "Acrobot-v1",
        "params": {"learning_rate": 0.001, "dueling": True},
        "env_params": {"map": "a: b #1", "code": "1"},
        "seed": 7,
    }
