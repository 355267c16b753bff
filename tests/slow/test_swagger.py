"""Swagger UI, in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.slow


def execute(page, operation, example=None):
    """Presses Execute with what is prefilled, and returns the answer."""
    block = page.locator(f"[id$='-{operation}']")
    if "is-open" not in block.get_attribute("class"):
        block.locator(".opblock-summary-control").click()
    if example:
        block.locator(".opblock-section-request-body .examples-select select").select_option(example)
    with page.expect_response(lambda response: response.request.resource_type == "fetch") as answer:
        block.get_by_role("button", name="Execute").click()
    assert answer.value.ok, answer.value.text()
    return answer.value.json()


def test_the_prefilled_examples_succeed_offline_with_a_key(own_service):
    own_service.environment["RLYARD_API_KEYS"] = "secret"
    own_service.http.headers["Authorization"] = "Bearer secret"
    own_service.up()
    origin = f"http://127.0.0.1:{own_service.port}"
    paths = own_service.call("GET", "/openapi.json")["paths"]

    def examples(path):
        return paths[path]["post"]["requestBody"]["content"]["application/json"]["examples"]

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.goto(f"{origin}/docs")
        page.get_by_role("button", name="Authorize", exact=True).click()
        page.locator(".auth-container input").fill("secret")
        page.locator(".auth-container button[type=submit]").click()
        page.locator(".auth-container .btn-done").click()

        jobs = [execute(page, "submit_job", example) for example in examples("/v1/jobs")]
        assert [own_service.ended(job["id"])["reached_target"] for job in jobs] == [True] * 3
        one, batch = (execute(page, "act", example) for example in examples("/v1/deployments/{name}/act"))
        assert (one["action"], len(batch["actions"])) == (batch["actions"][0], 2)
        for operation in [
            "list_jobs",
            "list_policies",
            "list_deployments",
            "get_deployment",
            "get_environment",
            "store_environment",
            "infer",
            "submit_evaluation",
            "submit_sweep",
            "list_workers",
        ]:
            assert execute(page, operation)

        parameters = page.locator("section.models article", has_text="PPOParams").first
        parameters.get_by_role("button", name="Expand all").first.click()
        expect(parameters).to_contain_text("How far an action's probability ratio may leave 1")
    assert [url for url in requests if not url.startswith((origin, "data:"))] == []
    assert errors == []
