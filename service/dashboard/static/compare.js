import { useState } from "preact/hooks";
import { get, isActive, path } from "./api.js";
import { Chart, COLOURS, METRIC_NAMES, metricsIn, trace } from "./chart.js";
import { duration, jobTitle, number, settings } from "./format.js";
import { useLoaded } from "./hooks.js";
import { Card, Choice, Heading, html, Loaded, Status, Swatch, Table } from "./widgets.js";

export const MOST_RUNS = COLOURS.length;
const CURVE_POINTS = 400;
const AXES = ["steps", "seconds"].map((axis) => [axis, `by ${axis}`]);

export function Compare({ query }) {
  const ids = (query.jobs ?? "").split(",").filter(Boolean).slice(0, MOST_RUNS);
  const load = () => Promise.all(ids.map((id) => get(path`v1/jobs/${id}`)));
  const state = useLoaded(load, [query.jobs], (jobs) => jobs.some(isActive));
  const show = (jobs) => {
    const differences = differencesOf(jobs);
    const columns = [
      [
        "Job",
        (job, index) =>
          html`<${Swatch} colour=${COLOURS[index]} /><a href=${path`#/jobs/${job.id}`}>${jobTitle(job)}</a>`,
        "words",
      ],
      ["Status", Status],
      ["Best return", (job) => number(job.best_return), "number"],
      ["Steps", (job) => number(job.progress.steps), "number"],
      ["Time", (job) => duration(job.progress.seconds), "number"],
      ["What differs", (_, index) => settings(differences[index]), "words quiet"],
    ];
    const runs = jobs.map((job, index) => ({ ...job, label: jobTitle(job), colour: COLOURS[index] }));
    return html`
      <${Overlay} runs=${runs} />
      <${Card}><${Table} columns=${columns} rows=${jobs} /><//>
    `;
  };
  return html`
    <${Heading} title="Compare" />
    <${Loaded} state=${state}>${show}<//>
  `;
}

/** For each job, the settings that all of them have, but not with the same value. */
function differencesOf(jobs) {
  const specs = jobs.map(({ spec: { params, name, deploy, ...spec } }) => ({ ...spec, ...params }));
  const differs = (name) =>
    specs.every((spec) => name in spec) && new Set(specs.map((spec) => JSON.stringify(spec[name]))).size > 1;
  return specs.map((spec) =>
    Object.fromEntries(Object.entries(spec).filter(([name, value]) => value !== null && differs(name))),
  );
}

/** The curves of several jobs in one chart. Each run has an `id`, a `status`, a `label` and a `colour`. */
export function Overlay({ runs, hasLegend }) {
  const [chosen, setChosen] = useState("eval_return");
  const [against, setAgainst] = useState("steps");
  const started = runs.filter(({ status }) => status !== "queued");
  const curveOf = async ({ id }) => [id, (await get(path`v1/jobs/${id}/metrics`, { points: CURVE_POINTS })).items];
  const load = async () => new Map(await Promise.all(started.map(curveOf)));
  const state = useLoaded(load, [started.map(({ id, status }) => id + status).join()], () => started.some(isActive));

  const metrics = metricsIn([...(state.data?.values() ?? [])].flat());
  const metric = metrics.includes(chosen) ? chosen : metrics[0];
  const controls =
    metric &&
    html`
      <${Choice}
        label="Metric"
        value=${metric}
        onChoose=${setChosen}
        choices=${metrics.map((name) => [name, METRIC_NAMES[name] ?? name])}
      />
      <${Choice} label="Against" value=${against} onChoose=${setAgainst} choices=${AXES} />
    `;
  const show = (curves) => {
    const lines = started.map(({ id, label, colour }) => ({
      label,
      stroke: colour,
      trace: trace(curves.get(id) ?? [], metric, against),
    }));
    return metric && lines.length
      ? html`<${Chart} title="Runs" lines=${lines} against=${against} height=${340} hasLegend=${hasLegend} />`
      : html`<p class="empty">Nothing has been measured yet.</p>`;
  };
  return html`<${Card} title="Learning curves" controls=${controls}><${Loaded} state=${state}>${show}<//><//>`;
}
