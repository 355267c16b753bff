"""The dashboard, in a real browser."""

import csv
import json
import re
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import Error, expect, sync_playwright

pytestmark = pytest.mark.slow

HOSTILE = '=1+1</title><img src=x onerror="alert(1)"><script>alert(2)</script>${alert(3)}&amp;'
QUICK = {"env": "CartPole-v1", "algorithm": "ppo", "steps": 1}
expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@contextmanager
def visit(browser, service, place="", *, allowed=()):
    """Fails on any request to another host, any pop-up, and any error in the console that is not `allowed`."""
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        page, requests, errors = context.new_page(), [], []
        page.set_default_timeout(90_000)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error.message))
        page.on("dialog", lambda dialog: (errors.append(f"A pop-up: {dialog.message}"), dialog.dismiss()))
        page.goto(f"{service.url}/{place}")
        yield page
    assert [url for url in requests if not url.removeprefix("blob:").startswith((f"{service.url}/", "data:"))] == []
    assert [error for error in errors if not any(words in error for words in allowed)] == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def confirm(page, name):
    page.get_by_role("dialog").get_by_role("button", name=name, exact=True).click()


def fill(page, **fields):
    for name, text in fields.items():
        page.locator(f"[name='{name}']").fill(text)


def points_drawn(page, chart="Return"):
    label = page.get_by_role("img", name=f"{chart}, ").get_attribute("aria-label")
    return int(re.search(r"(\d+) points", label)[1])


def see_the_curve_grow(page):
    before = points_drawn(page)
    while points_drawn(page) < before + 2:
        expect(page.get_by_role("img", name=f"Return, {points_drawn(page)} points")).to_have_count(0)


def test_submit_watch_deploy_act_and_roll_back(browser, service):
    earlier = service.train(**QUICK, deploy="shop")["policy_id"]
    with visit(browser, service) as page:
        page.get_by_role("link", name="New job").click()
        fill(page, env="CartPole-v1", max_seconds="6e2", name="From the form")
        page.locator("[name=algorithm]").select_option("ppo")
        page.get_by_text("Parameters of ppo").click()
        fill(page, **{"params.gamma": ".98", "params.policy_hidden": "16, 16"})
        page.get_by_text("More settings").click()
        page.locator("[name=engine]").select_option("eager")
        press(page, "Train")

        expect(page.get_by_role("heading", name="From the form")).to_be_visible()
        see_the_curve_grow(page)
        expect(page.locator(".about .status")).to_have_text("running")
        press(page, "Cancel")
        expect(page.locator(".about .status")).to_have_text("cancelled")
        job = service.job(page.url.rpartition("/")[2])
        assert (job["spec"]["params"]["gamma"], job["spec"]["params"]["policy_hidden"]) == (0.98, [16, 16])

        press(page, "Deploy")
        fill(page, deployment="shop")
        confirm(page, "Deploy")
        expect(page.get_by_role("row").filter(has_text="live")).to_contain_text(job["policy_id"])
        press(page, "Act")
        action = service.ask("shop", **json.loads(page.get_by_label("Request").input_value()))["action"]
        expect(page.locator("output dd").first).to_have_text(str(action))
        expect(page.locator("output")).to_contain_text(job["policy_id"])

        press(page, "Roll back")
        confirm(page, "Roll back")
        expect(page.get_by_role("row").filter(has_text="live")).to_contain_text(earlier)
        press(page, "Act")
        expect(page.locator("output")).to_contain_text(earlier)

        press(page, "▶ Watch an episode")
        expect(page.locator("video")).to_have_js_property("readyState", 4)
        assert page.locator("video").evaluate("video => video.videoWidth * video.duration") > 0


def test_a_sweep_is_ranked_and_a_hostile_name_stays_text(browser, service):
    base = QUICK | {"env": "Faulty-v0", "engine": "eager", "env_params": {"after": 3}}
    variants = [{"env_params": {"after": 3, "fault": fault}} for fault in ("raises", HOSTILE)]
    sweep = service.call("POST", "/v1/sweeps", 201, json={"base": base, "variants": variants, "name": HOSTILE})
    job = service.train(**QUICK, name=HOSTILE)
    with visit(browser, service, "#/sweeps") as page:
        page.get_by_role("link", name=HOSTILE, exact=True).click()
        expect(page.locator(".about .status")).to_have_text("succeeded")
        best, worst = page.get_by_role("region", name="Ranking").locator("tbody tr").all()
        expect(best).to_contain_text("<script>alert(2)</script>")
        expect(worst).to_contain_text("raises")
        expect(page.locator(".problem")).to_contain_text("the valve is stuck")
        assert service.call("GET", f"/v1/sweeps/{sweep['id']}")["results"][0]["mean_return"] == 5
        expect(best.locator(".number").first).to_have_text("5")

        page.get_by_role("link", name="Jobs", exact=True).click()
        for row in range(2):
            page.get_by_role("checkbox").nth(row).check()
        press(page, "Compare 2")
        expect(page.locator(".u-legend .u-label").filter(has_text="script").first).to_have_text(HOSTILE)
        assert points_drawn(page, "Runs") > 0

        page.goto(f"{service.url}/#/jobs/{job['id']}")
        expect(page.get_by_role("heading", level=1)).to_have_text(HOSTILE)
        expect(page).to_have_title(f"{HOSTILE} · rlyard")
        expect(page.locator("main img, main script")).to_have_count(0)
        with page.expect_download() as saved:
            press(page, "CSV")
        with saved.value.path().open(newline="", encoding="utf-8-sig") as file:
            assert {row["name"] for row in csv.DictReader(file)} == {f"'{HOSTILE}"}


def test_a_game_is_played_and_has_no_video(browser, service):
    job = service.train(env="games/tic_tac_toe", algorithm="mcts", params={"simulations": 20}, eval_episodes=1)
    with visit(browser, service, f"#/jobs/{job['id']}") as page:
        fill(page, request='{"observation": {"moves": [0, 3, 1, 4]}, "details": true}')
        press(page, "Act")
        expect(page.locator("output dd").first).to_have_text("2")
        expect(page.locator("output")).to_contain_text('"win"')
        expect(page.get_by_role("region", name="Try it")).to_be_visible()
        expect(page.get_by_role("region", name="Video")).to_have_count(0)


def test_the_browser_refuses_to_turn_text_into_markup(browser, service):
    with visit(browser, service, allowed=["TrustedHTML"]) as page, pytest.raises(Error, match="TrustedHTML"):
        page.evaluate("document.body.innerHTML = '<b>text</b>'")


def test_it_asks_for_a_key_and_outlives_a_restart(browser, own_service):
    own_service.environment["RLYARD_API_KEYS"] = "secret"
    own_service.http.headers["Authorization"] = "Bearer secret"
    process = own_service.up()
    job_id = own_service.submit(env="Constant-v0", algorithm="ppo", max_seconds=600)
    with visit(browser, own_service, f"#/jobs/{job_id}", allowed=["401", "net::ERR_", "503"]) as page:
        fill(page, key="wrong")
        press(page, "Continue")
        expect(page.get_by_role("alert")).to_have_text("Wrong key.")
        fill(page, key="secret")
        press(page, "Continue")
        see_the_curve_grow(page)

        process.terminate()
        expect(page.get_by_role("alert")).to_have_text("The service does not answer.")
        process.wait()
        own_service.up()
        expect(page.get_by_role("alert")).to_have_count(0)
        see_the_curve_grow(page)
        press(page, "Cancel")
        expect(page.locator(".about .status")).to_have_text("cancelled")
        assert points_drawn(page) == len({point["steps"] for point in own_service.metrics(job_id)})
