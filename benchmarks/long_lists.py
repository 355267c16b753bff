"""Times the dashboard on a service with many jobs, one of which has a very long curve.

    python -m benchmarks.long_lists [--jobs 10000] [--points 100000]

One job is really trained. The others, and the curve, are copies of its rows. Needs `chromium`.
"""

import argparse
import shutil
import tempfile
from functools import partial

from playwright.sync_api import Browser, sync_playwright

from benchmarks.routes import SPEC, add_curve, add_jobs, milliseconds
from benchmarks.running import RLYARD, running


def open_page(browser: Browser, url: str, selector: str) -> None:
    """With nothing cached."""
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(url)
        page.wait_for_selector(selector)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=10_000)
    parser.add_argument("--points", type=int, default=100_000)
    sizes = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        running([RLYARD, "up", "--port", "{port}", "--data-dir", folder], "/readyz") as client,
        sync_playwright() as playwright,
    ):
        job_id, database = client.post("/v1/jobs?wait=120", json=SPEC).json()["id"], f"sqlite:///{folder}/rlyard.sqlite"
        add_jobs(database, sizes.jobs, queue="'nobody'")
        add_curve(database, job_id, sizes.points)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for what, path, selector in [
            ("nothing to draw", "healthz", "body"),
            ("the list of jobs", "", "tbody tr"),
            ("the long curve", f"#/jobs/{job_id}", ".chart canvas"),
        ]:
            taken = milliseconds(
                partial(open_page, browser, f"{client.base_url}/{path}", selector), turns=5, seconds=30
            )
            print(f"A new browser tab with {what:20} {taken:7.0f} ms", flush=True)


if __name__ == "__main__":
    main()
