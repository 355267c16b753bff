import { useState } from "preact/hooks";
import { path } from "./api.js";
import { MOST_RUNS } from "./compare.js";
import { duration, jobTitle, number, time } from "./format.js";
import { Choice, Heading, html, Listing, Status } from "./widgets.js";

const STATUSES = ["queued", "running", "succeeded", "failed", "cancelled"];

export function Jobs({ query }) {
  const [picked, setPicked] = useState([]);
  const filter = (name) => (value) => (location.hash = `#/jobs?${new URLSearchParams({ ...query, [name]: value })}`);
  const search = (name, label) => html`
    <input
      type="search"
      aria-label=${label}
      placeholder=${label}
      defaultValue=${query[name]}
      onChange=${(event) => filter(name)(event.target.value.trim())}
    />
  `;
  const pick = (job) => {
    const isPicked = picked.includes(job.id);
    return html`
      <input
        type="checkbox"
        aria-label="Compare ${jobTitle(job)}"
        checked=${isPicked}
        disabled=${!isPicked && picked.length >= MOST_RUNS}
        onChange=${() => setPicked(isPicked ? picked.filter((id) => id !== job.id) : [...picked, job.id])}
      />
    `;
  };
  const columns = [
    ["", pick, "narrow"],
    ["Job", (job) => html`<a href=${path`#/jobs/${job.id}`}>${jobTitle(job)}</a>`, "words"],
    ["Status", Status],
    ["Environment", (job) => job.spec.env],
    ["Algorithm", (job) => job.spec.algorithm],
    ["Best return", (job) => number(job.best_return), "number"],
    ["Steps", (job) => number(job.progress.steps), "number"],
    ["Time", (job) => duration(job.progress.seconds), "number"],
    ["Created", (job) => time(job.created_at), "quiet"],
  ];
  const empty = Object.values(query).some(Boolean)
    ? "No job matches. An environment or an algorithm needs its full name."
    : html`No jobs yet. <a href="#/new">Train your first policy</a>, or run <code>rlyard train CartPole-v1</code>.`;

  const about = query.sweep_id && html`<a href=${path`#/sweeps/${query.sweep_id}`}>Only those of one sweep</a>`;

  return html`
    <${Heading} title="Jobs" about=${about}>
      <${Choice}
        label="Status"
        value=${query.status ?? ""}
        onChoose=${filter("status")}
        choices=${[["", "Any status"], ...STATUSES.map((status) => [status, status])]}
      />
      ${search("env", "Environment")} ${search("algorithm", "Algorithm")}
      <button
        disabled=${picked.length < 2}
        title="Tick two or more jobs"
        onClick=${() => (location.hash = `#/compare?jobs=${picked}`)}
      >
        Compare${picked.length > 1 && ` ${picked.length}`}
      </button>
      <a class="button primary" href="#/new">New job</a>
    <//>
    <${Listing} key=${JSON.stringify(query)} route="v1/jobs" filters=${query} columns=${columns} empty=${empty} />
  `;
}
