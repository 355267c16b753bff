from rl.catalog.algorithms import ALGORITHMS


def test_every_parameter_of_every_algorithm_is_explained(service):
    algorithms = service.call("GET", "/v1/algorithms")["items"]
    schemas = service.call("GET", "/openapi.json")["components"]["schemas"]
    assert {algorithm["name"] for algorithm in algorithms} == set(ALGORITHMS)
    for algorithm in algorithms:
        schema = algorithm["params_schema"]
        assert {"$ref": f"#/components/schemas/{schema['title']}"} in schemas["JobSpec"]["properties"]["params"][
            "anyOf"
        ]
        for parameters in (schema, schemas[schema["title"]]):
            assert all(each["description"] for each in parameters["properties"].values())


def test_an_environment_shows_its_spaces_and_the_algorithms_that_fit(service):
    pendulum = service.call("GET", "/v1/environments/Pendulum-v1")
    assert pendulum["action_space"] == {"type": "Box", "shape": [1], "dtype": "float32", "low": -2, "high": 2}
    assert (pendulum["algorithms"], pendulum["max_episode_steps"]) == (
        ["sac", "td3", "svg0", "svg1", "dpg", "ppo", "dvg", "svg_inf", "ac_er", "actor_critic", "vpg", "reinforce"],
        200,
    )
    assert len(pendulum["example_observation"]) == 3
    assert service.call("GET", "/v1/environments/CartPole-v1")["observation_space"]["high"][1] is None
    assert service.call("GET", "/v1/environments/CliffWalking-v1")["max_episode_steps"] == 1000
    assert service.call("GET", "/v1/environments/Taxi-v4")["uses_action_masks"]
    service.refusal("GET", "/v1/environments/no/such-v0", 404)
    assert "could not be made" in service.refusal("GET", "/v1/environments/GymV26Environment-v0")


def test_the_list_holds_what_can_be_trained_on_with_the_games_last(service):
    ids, cursor = [], ""
    while not any(each.startswith("ALE/") for each in ids):
        page = service.call("GET", "/v1/environments", params={"limit": 5, "cursor": cursor})
        assert len(page["items"]) == 5
        ids, cursor = ids + [each["id"] for each in page["items"]], page["next"]
    assert len(ids) == len(set(ids))
    assert {"CartPole-v1", "LunarLander-v3", "Blackjack-v1", "Cue-v0", "rlyard/ShortCorridor-v0"} <= set(ids)
    assert "GymV26Environment-v0" not in ids
    assert service.call("GET", "/v1/environments?cursor=ALE/Z")["next"] is None
