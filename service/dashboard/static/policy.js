// A policy's page, and the parts of it that jobs and deployments show too.

import { useEffect, useRef } from "preact/hooks";
import { download, get, path, request, send } from "./api.js";
import { json, number, time } from "./format.js";
import { useAction, useLoaded } from "./hooks.js";
import { Button, Card, DialogButton, Facts, Heading, html, Loaded, noted, Problem } from "./widgets.js";

export const scoreOf = ({ evaluation: { mean_return, standard_error } }) =>
  noted(number(mean_return), standard_error !== null && `± ${number(standard_error)}`);

export function Score({ policy }) {
  const { episodes, held_out } = policy.evaluation;
  const job = html`<a href=${path`#/jobs/${policy.job_id}`}>${policy.algorithm}</a>`;
  const facts = [
    ["Return", scoreOf(policy)],
    ["Episodes", noted(number(episodes), held_out ? "fresh" : "that selected it")],
    ["Environment", policy.env],
    ["Trained by", noted(job, `${number(policy.steps)} steps`)],
  ];
  return html`<${Card}><${Facts} kind="figures" facts=${facts} /><//>`;
}

export function Policy({ id }) {
  const route = path`v1/policies/${id}`;
  const show = (policy) => html`
    <${Heading} title="Policy" about=${html`<span>${time(policy.created_at)}</span><span class="id">${id}</span>`}>
      ${
        policy.kind === "network" && html`<${Button} act=${() => download(`${route}/onnx`, `${id}.onnx`)}>ONNX file<//>`
      }
      <${DeployButton} policyId=${id} />
    <//>
    <${Score} policy=${policy} />
    <div class="columns">
      <${ActBox} route="${route}/act" policy=${policy} />
      <${Video} policy=${policy} />
    </div>
  `;
  return html`<${Loaded} state=${useLoaded(() => get(route), [id])}>${show}<//>`;
}

export function DeployButton({ policyId, name }) {
  async function deploy(form) {
    const chosen = form.elements.deployment.value;
    await send("PUT", path`v1/deployments/${chosen}`, { policy_id: policyId });
    location.hash = path`#/deployments/${chosen}`;
  }
  return html`
    <${DialogButton} label="Deploy" kind="primary" title="Serve this policy under a name" act=${deploy}>
      <label>
        <span>Deployment</span>
        <input
          name="deployment"
          defaultValue=${name}
          required
          pattern="[A-Za-z0-9][A-Za-z0-9._\\-]*"
          autocomplete="off"
          title="Letters, digits, dots, hyphens and underscores"
        />
        <small>A name that is in use gets a new revision, with no canary and no defaults. You can roll it back.</small>
      </label>
    <//>
  `;
}

export function ActBox({ route, policy }) {
  const example = json({ ...policy.example_request, details: true });
  const { run, isBusy, result, error } = useAction((form) => send("POST", route, form.elements.request.value));
  const { policy_id, details, ...actions } = result ?? {};
  const parts = { ...actions, ...(Array.isArray(details) ? { details } : details) };
  const facts = [...Object.entries(parts).map(([name, value]) => [name, json(value)]), ["policy_id", policy_id]];
  return html`
    <${Card} title="Try it" controls=${html`<span class="id">POST /${route}</span>`}>
      <form class="stack" onSubmit=${run}>
        <textarea name="request" aria-label="Request" rows="4" spellcheck=${false} defaultValue=${example} />
        <div class="controls"><button class="primary" disabled=${isBusy}>Act</button></div>
        <${Problem} error=${error} />
        ${result && html`<output><${Facts} kind="answer" facts=${facts} /></output>`}
      </form>
    <//>
  `;
}

export const Video = ({ policy }) => policy.can_render && html`<${Episode} policy=${policy} />`;

/** Rendering takes the service some seconds, so it waits for a click. */
function Episode({ policy }) {
  const episodes = useRef(0);
  const { run, isBusy, result, error } = useAction(async () => {
    const response = await request(path`v1/policies/${policy.id}/video?seed=${episodes.current}`);
    episodes.current += 1;
    const episodeReturn = Number(response.headers.get("X-Episode-Return"));
    return { source: URL.createObjectURL(await response.blob()), episodeReturn, policyId: policy.id };
  });
  useEffect(() => () => result && URL.revokeObjectURL(result.source), [result]);
  const button = html`
    <button disabled=${isBusy} onClick=${run}>
      ${isBusy ? "Rendering…" : result ? "Another" : "▶ Watch an episode"}
    </button>
  `;
  return html`
    <${Card} title="Video" controls=${result && button}>
      ${
        result
          ? html`
              <video src=${result.source} autoplay loop muted controls playsinline />
              <small>
                This episode returned ${number(result.episodeReturn)}.
                ${result.policyId !== policy.id && " The policy has changed since."}
              </small>
            `
          : html`
              <div class="screen">
                ${button}
                <${Problem} error=${error} />
              </div>
            `
      }
    <//>
  `;
}
