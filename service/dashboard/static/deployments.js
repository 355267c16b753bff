import { get, path, send } from "./api.js";
import { number, settings, time } from "./format.js";
import { useLoaded } from "./hooks.js";
import { ActBox, Score, Video } from "./policy.js";
import { Card, DialogButton, Heading, html, Listing, Loaded, PolicyLink, Table } from "./widgets.js";

const REVISION = [
  ["Revision", ({ revision }) => revision],
  ["Policy", ({ policy_id }) => html`<${PolicyLink} id=${policy_id} />`],
  [
    "Canary",
    ({ canary }) => (canary ? html`<${PolicyLink} id=${canary.policy_id} /> ${number(100 * canary.share)}%` : "–"),
  ],
  ["Defaults", ({ defaults }) => settings(defaults) || "–"],
];

export function Deployments() {
  const columns = [
    ["Deployment", ({ name }) => html`<a href=${path`#/deployments/${name}`}>${name}</a>`, "words"],
    ...REVISION,
    ["Updated", ({ updated_at }) => time(updated_at), "quiet"],
  ];
  const empty = html`Nothing is deployed yet. Open a <a href="#/jobs">job</a>, and press Deploy.`;
  return html`
    <${Heading} title="Deployments" />
    <${Listing} route="v1/deployments" columns=${columns} empty=${empty} />
  `;
}

export function Deployment({ id: name }) {
  const route = path`v1/deployments/${name}`;
  async function load() {
    const deployment = await get(route);
    return { ...deployment, policy: await get(path`v1/policies/${deployment.policy_id}`) };
  }
  const state = useLoaded(load, [name], () => true);
  const rollBack = () => send("POST", `${route}/rollback`).then(state.reload);

  const show = ({ revision: live, history, updated_at, policy }) => {
    const about = html`<span>Revision ${live}</span><span>Updated ${time(updated_at)}</span>`;
    const previous = history.find(({ revision, rolled_back_at }) => revision < live && !rolled_back_at);
    const stateOf = ({ revision, rolled_back_at }) =>
      revision === live
        ? html`<span class="status succeeded">live</span>`
        : html`<span class="status">${rolled_back_at ? "rolled back" : "replaced"}</span>`;
    const columns = [...REVISION, ["State", stateOf], ["Created", ({ created_at }) => time(created_at), "quiet"]];
    return html`
      <${Heading} title=${name} about=${about}>
        ${
          previous &&
          html`
            <${DialogButton} label="Roll back" title="Roll back to revision ${previous.revision}?" act=${rollBack}>
              <p>Callers then get <code>${previous.policy_id}</code>, with its canary and defaults.</p>
            <//>
          `
        }
      <//>
      <${Score} policy=${policy} />
      <div class="columns">
        <${ActBox} route="${route}/act" policy=${policy} />
        <${Video} policy=${policy} />
      </div>
      <${Card} title="History"><${Table} columns=${columns} rows=${history} /><//>
    `;
  };
  return html`<${Loaded} state=${state}>${show}<//>`;
}
