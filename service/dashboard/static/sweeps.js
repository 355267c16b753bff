import { get, isActive, path, send } from "./api.js";
import { COLOURS } from "./chart.js";
import { MOST_RUNS, Overlay } from "./compare.js";
import { interval, number, settings, time } from "./format.js";
import { useLoaded } from "./hooks.js";
import {
  Card,
  DialogButton,
  Heading,
  html,
  Listing,
  Loaded,
  noted,
  Problem,
  Status,
  Swatch,
  Table,
} from "./widgets.js";

const MOST_SEEDS_DRAWN = 5;
const MOST_FAILURES_SHOWN = 5;

const titleOf = ({ spec }) => spec.name?.trim() || `Sweep on ${spec.base.env ?? "several environments"}`;
const endedOf = ({ progress }) => progress.total - progress.queued - progress.running;

export function Sweeps() {
  const columns = [
    ["Sweep", (sweep) => html`<a href=${path`#/sweeps/${sweep.id}`}>${titleOf(sweep)}</a>`, "words"],
    ["Status", Status],
    ["Jobs ended", (sweep) => `${endedOf(sweep)} of ${sweep.progress.total}`, "number"],
    ["Best return", (sweep) => number(sweep.results[0]?.mean_return), "number"],
    ["Created", (sweep) => time(sweep.created_at), "quiet"],
  ];
  const empty = html`
    No sweeps yet. Try <code>rlyard sweep CartPole-v1 --steps 2e4 --grid params.gamma=0.9,0.99 --seeds 0,1,2</code>
  `;
  return html`
    <${Heading} title="Sweeps" />
    <${Listing} route="v1/sweeps" columns=${columns} empty=${empty} />
  `;
}

export function Sweep({ id }) {
  const route = path`v1/sweeps/${id}`;
  const state = useLoaded(() => get(route), [id], isActive);
  const cancel = () => send("POST", `${route}/cancel`).then(state.reload);
  const show = (sweep) => {
    const about = html`
      <${Status} ...${sweep} />
      <a href=${path`#/jobs?sweep_id=${id}`}>${endedOf(sweep)} of ${sweep.progress.total} jobs ended</a>
      <span>${time(sweep.created_at)}</span>
      <span class="id">${id}</span>
    `;
    const runs = sweep.results
      .slice(0, MOST_RUNS)
      .flatMap(({ jobs }, rank) =>
        jobs.slice(0, MOST_SEEDS_DRAWN).map((job) => ({ ...job, label: job.id, colour: COLOURS[rank] })),
      );
    return html`
      <${Heading} title=${titleOf(sweep)} about=${about}>
        ${
          isActive(sweep) &&
          html`
            <${DialogButton} label="Cancel" title="Cancel this sweep?" act=${cancel}>
              <p>All its jobs stop. Those that have ended keep their results.</p>
            <//>
          `
        }
      <//>
      <${Problem} error=${sweep.error} />
      <${Ranking} results=${sweep.results} />
      <${Overlay} runs=${runs} hasLegend=${false} />
    `;
  };
  return html`<${Loaded} state=${state}>${show}<//>`;
}

function Ranking({ results }) {
  const ends = results.flatMap(({ ci95, mean_return }) => ci95 ?? mean_return ?? []);
  const [least, most] = [Math.min(...ends), Math.max(...ends)];
  const place = (value) => `${most > least ? 3 + (94 * (value - least)) / (most - least) : 50}%`;
  const bar = ({ mean_return, ci95 }, rank) =>
    mean_return !== null &&
    html`
      <svg class="interval" style=${{ color: COLOURS[rank] ?? COLOURS.at(-1) }} aria-hidden="true">
        ${ci95 && html`<line x1=${place(ci95[0])} x2=${place(ci95[1])} y1="50%" y2="50%" />`}
        <circle cx=${place(mean_return)} cy="50%" r="5" />
      </svg>
    `;
  const seed = (job) => html`
    <a
      class="status ${job.status}"
      href=${path`#/jobs/${job.id}`}
      title="${job.status}: ${job.error ?? number(job.mean_return)}"
    >
      ${job.seed}
    </a>
  `;
  const columns = [
    ["", (_, rank) => rank + 1, "narrow quiet"],
    [
      "Settings",
      (result, rank) => html`<${Swatch} colour=${COLOURS[rank]} />${settings(result.settings) || "As the base"}`,
      "words",
    ],
    ["Return", (result) => number(result.mean_return), "number"],
    [
      "95% interval",
      ({ ci95, interval_over }) => noted(interval(ci95), interval_over === "episodes" && "one seed"),
      "number",
    ],
    ["", bar],
    ["Seeds", (result) => html`<div class="seeds">${result.jobs.map(seed)}</div>`],
  ];
  const failed = results.flatMap(({ jobs }) => jobs).filter(({ status }) => status === "failed");
  return html`
    <${Card} title="Ranking">
      <${Table} columns=${columns} rows=${results} />
      ${failed.slice(0, MOST_FAILURES_SHOWN).map(
        (job) => html`
          <p class="problem">
            <a class="id" href=${path`#/jobs/${job.id}`}>${job.id}</a> failed: ${job.error}
          </p>
        `,
      )}
      ${failed.length > MOST_FAILURES_SHOWN && html`<small>${failed.length - MOST_FAILURES_SHOWN} more failed.</small>`}
    <//>
  `;
}
