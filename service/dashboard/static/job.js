import { useState } from "preact/hooks";
import { download, get, isActive, path, request, send } from "./api.js";
import { Chart, COLOURS, METRIC_NAMES, metricsIn, trace } from "./chart.js";
import { Fields, readFields } from "./fields.js";
import { duration, jobTitle, number, setting, time } from "./format.js";
import { useLiveJob, useLoaded } from "./hooks.js";
import { ActBox, DeployButton, scoreOf, Video } from "./policy.js";
import {
  Button,
  Card,
  DialogButton,
  Facts,
  Heading,
  html,
  Loaded,
  noted,
  PolicyLink,
  Problem,
  Status,
} from "./widgets.js";

export function Job({ id }) {
  const state = useLiveJob(id);
  return html`
    <${Loaded} state=${state}>
      ${(live) => html`<${Overview} ...${live} reload=${state.reload} />`}
    <//>
  `;
}

function Overview({ job, points, reload }) {
  const { spec, policy_id } = job;
  // A policy is scored again as its job ends.
  const { data: policy } = useLoaded(
    async () => policy_id && get(path`v1/policies/${policy_id}`),
    [policy_id, job.status],
  );
  const about = html`
    <${Status} ...${job} />
    ${spec.name && html`<span>${spec.algorithm} on ${spec.env}</span>`}
    <span>${time(job.created_at)}</span>
    <span class="id">${job.id}</span>
    ${job.sweep_id && html`<a href=${path`#/sweeps/${job.sweep_id}`}>Its sweep</a>`}
  `;

  return html`
    <${Heading} title=${jobTitle(job)} about=${about}>
      <${Controls} job=${job} reload=${reload} />
      ${policy_id && html`<${DeployButton} policyId=${policy_id} name=${spec.deploy} />`}
    <//>
    <${Problem} error=${job.error} />
    ${job.waiting_reason && html`<p class="notice">${job.waiting_reason}</p>`}
    <${Progress} job=${job} policy=${policy} />
    <div class="columns">
      <${Curve} job=${job} points=${points} />
      ${policy && html`<${Video} policy=${policy} />`}
    </div>
    <${OtherMetrics} points=${points} />
    ${policy && html`<${ActBox} route=${path`v1/policies/${policy.id}/act`} policy=${policy} />`}
    <${Settings} job=${job} />
    <${Logs} job=${job} />
  `;
}

function Controls({ job, reload }) {
  const route = path`v1/jobs/${job.id}`;
  if (isActive(job)) return html`<${Button} act=${() => send("POST", `${route}/cancel`)}>Cancel<//>`;
  const budget = {
    steps: { default: job.spec.steps, description: `In total. It has used ${number(job.progress.steps)}.` },
    max_seconds: {
      default: job.spec.max_seconds,
      description: `In total. It has used ${number(job.progress.seconds)}.`,
    },
    target_return: { default: job.reached_target ? null : job.spec.target_return },
  };
  const resume = (form) => send("POST", `${route}/resume`, readFields(form, budget)).then(reload);
  const remove = () => request(route, { method: "DELETE" }).then(() => (location.hash = "#/jobs"));
  return html`
    <${DialogButton} label="Delete" title="Delete this job?" act=${remove}>
      <p>Its policies, checkpoint and curve go with it, for good.</p>
    <//>
    <${DialogButton} label="Resume" title="Continue from the checkpoint" act=${resume}>
      <${Fields} schemas=${budget} />
    <//>
  `;
}

function Progress({ job, policy }) {
  const { steps, total_steps, steps_per_second, seconds, eta_seconds } = job.progress;
  const target = job.spec.target_return;
  const isScored = !isActive(job) && policy?.evaluation.held_out;
  const facts = [
    ["Best return", noted(number(job.best_return), target !== null && `target ${number(target)}`)],
    ["Steps", noted(number(steps), total_steps && `of ${number(total_steps)}`)],
    ["Speed", noted(number(Math.round(steps_per_second)), "steps/s")],
    ["Time", duration(seconds)],
    isActive(job)
      ? [target === null ? "Time left" : "Time left, at most", duration(eta_seconds)]
      : ["On fresh episodes", isScored ? scoreOf(policy) : number(null)],
  ];
  return html`
    <${Card}>
      <${Facts} kind="figures" facts=${facts} />
      ${job.status === "running" && eta_seconds > 0 && html`<progress value=${seconds / (seconds + eta_seconds)} />`}
    <//>
  `;
}

function Curve({ job, points }) {
  const ends = [0, points.at(-1)?.steps];
  const target = job.spec.target_return;
  const line = (metric) => ({ label: METRIC_NAMES[metric], trace: trace(points, metric) });
  const lines = [
    { ...line("eval_return"), stroke: COLOURS[0] },
    { ...line("episode_return"), stroke: COLOURS[1], width: 1.5, points: { show: false } },
    {
      label: "Target",
      trace: [ends, [target, target]],
      stroke: COLOURS[2],
      width: 1,
      dash: [6, 5],
      points: { show: false },
    },
  ].filter(({ trace: [, values] }) => values.length && values[0] !== null);
  const csv = html`<${Button} act=${() => download(path`v1/jobs/${job.id}/metrics.csv`, `${job.id}.csv`)}>CSV<//>`;
  return html`
    <${Card} title="Learning curve" controls=${csv}>
      ${
        points.length && lines.length
          ? html`<${Chart} title="Return" lines=${lines} />`
          : html`<p class="empty">${isActive(job) ? "Waiting for the first episodes…" : "No episode was played."}</p>`
      }
    <//>
  `;
}

function OtherMetrics({ points }) {
  const small = (metric) => {
    const lines = [
      {
        label: metric,
        trace: trace(points, metric),
        stroke: COLOURS[0],
        width: 1.5,
        points: { show: points.length === 1 },
      },
    ];
    const latest = html`<span class="quiet">${number(lines[0].trace[1].at(-1))}</span>`;
    return html`
      <${Card} key=${metric} title=${metric} controls=${latest}>
        <${Chart} title=${metric} lines=${lines} height=${120} hasLegend=${false} />
      <//>
    `;
  };
  return html`
    <div class="tiles">
      ${metricsIn(points)
        .filter((metric) => !(metric in METRIC_NAMES))
        .map(small)}
    </div>
  `;
}

function Settings({ job }) {
  const { params, ...spec } = job.spec;
  const facts = (values) =>
    Object.entries(values).flatMap(([name, value]) => (value === null ? [] : [[name, setting(value)]]));
  return html`
    <${Card} title="Settings" controls=${job.policy_id && html`<${PolicyLink} id=${job.policy_id} />`}>
      <${Facts} kind="settings" facts=${facts(spec)} />
      <h3>Parameters</h3>
      <${Facts} kind="settings" facts=${facts(params)} />
    <//>
  `;
}

function Logs({ job }) {
  const [isOpen, setIsOpen] = useState(job.status === "failed");
  const read = async () => isOpen && ((await (await request(path`v1/jobs/${job.id}/logs`)).text()) || "Nothing yet.");
  const state = useLoaded(read, [isOpen, job.status], () => isOpen && isActive(job));
  return html`
    <details class="card" open=${isOpen} onToggle=${(event) => setIsOpen(event.target.open)}>
      <summary>Logs</summary>
      <${Loaded} state=${state}>
        ${(text) => html`<pre>${text}</pre>`}
      <//>
    </details>
  `;
}
