// The frame: which page the address names, and the key.

import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { access, forgetKey, hasKey, setKey } from "./api.js";
import { Compare } from "./compare.js";
import { Deployment, Deployments } from "./deployments.js";
import { Job } from "./job.js";
import { Jobs } from "./jobs.js";
import { NewJob } from "./new-job.js";
import { Policy } from "./policy.js";
import { Sweep, Sweeps } from "./sweeps.js";
import { html, Problem } from "./widgets.js";

const TABS = { jobs: "Jobs", sweeps: "Sweeps", deployments: "Deployments" };
const PAGES = new Map([
  ["jobs", Jobs],
  ["jobs/ID", Job],
  ["new", NewJob],
  ["compare", Compare],
  ["policies/ID", Policy],
  ["sweeps", Sweeps],
  ["sweeps/ID", Sweep],
  ["deployments", Deployments],
  ["deployments/ID", Deployment],
]);

/** An address is #/SECTION/ID?QUERY. No id or deployment's name has a character that needs escaping. */
function placeOf(hash) {
  const [, section = "jobs", id, search] = /^(?:#\/(\w+)(?:\/(\w[\w.-]*))?)?(?:\?(.*))?/.exec(hash);
  return { section, id, query: Object.fromEntries(new URLSearchParams(search)) };
}

function App() {
  const [{ section, id, query }, setPlace] = useState(placeOf(location.hash));
  const [lock, setLock] = useState(document.documentElement.dataset.needsKey === "true" && !hasKey() ? {} : null);
  function askForKey(reason) {
    const hadKey = hasKey();
    forgetKey();
    setLock((before) => before ?? { reason: hadKey && reason });
  }
  useEffect(() => {
    addEventListener("hashchange", () => {
      setPlace(placeOf(location.hash));
      scrollTo(0, 0);
    });
    access.addEventListener("refused", (event) => askForKey(event.detail));
  }, []);

  const Page = PAGES.get(id ? `${section}/ID` : section) ?? (() => html`<p class="empty">There is no such page.</p>`);
  const current = Object.hasOwn(TABS, section) ? section : "jobs";
  const tab = ([name, title]) =>
    html`<a href="#/${name}" aria-current=${name === current ? "page" : null}>${title}</a>`;
  return html`
    <nav>
      <a class="brand" href="#/jobs"><img src="static/icon.svg" alt="" />rlyard</a>
      ${Object.entries(TABS).map(tab)}
      <a class="aside" href="docs">API</a>
      ${hasKey() && html`<button onClick=${() => askForKey()}>Forget key</button>`}
    </nav>
    <main>
      ${
        lock
          ? html`<${KeyForm} reason=${lock.reason} unlock=${() => setLock(null)} />`
          : html`<${Page} key="${section}/${id}" id=${id} query=${query} />`
      }
    </main>
  `;
}

function KeyForm({ reason, unlock }) {
  function submit(event) {
    event.preventDefault();
    setKey(event.target.elements.key.value.trim());
    unlock();
  }
  return html`
    <form class="card key" onSubmit=${submit}>
      <h1>This service needs a key</h1>
      <label>
        <span>Key</span>
        <input name="key" type="password" required pattern="[ -~]+" autocomplete="current-password" autofocus />
        <small>One of its <code>RLYARD_API_KEYS</code>. Only this tab keeps it, until it is closed.</small>
      </label>
      <${Problem} error=${reason} />
      <button class="primary">Continue</button>
    </form>
  `;
}

document.body.replaceChildren();
render(html`<${App} />`, document.body);
