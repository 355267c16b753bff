import { useEffect, useState } from "preact/hooks";
import { get, path, send } from "./api.js";
import { Fields, Hint, readFields, specFields } from "./fields.js";
import { useAction, useLoaded } from "./hooks.js";
import { Card, Heading, html, Loaded, Problem } from "./widgets.js";

const FIRST = ["name", "target_return", "steps", "max_seconds", "deploy", "seed"];
const SPECIAL = ["env", "algorithm", "params"];

export function NewJob() {
  const state = useLoaded(() => Promise.all([specFields(), get("v1/algorithms")]), []);
  return html`
    <${Heading} title="New job" about="Only the environment is required. The service chooses the rest." />
    <${Loaded} state=${state}>
      ${([schemas, { items }]) => html`<${SpecForm} schemas=${schemas} algorithms=${items} />`}
    <//>
  `;
}

function SpecForm({ schemas, algorithms }) {
  const environments = useEnvironments();
  const [env, setEnv] = useState("");
  const [chosen, setChosen] = useState("");
  const fitting = environments.find(({ id }) => id === env.trim())?.algorithms;
  const algorithm = algorithms.find(({ name }) => name === (chosen || fitting?.[0]));
  const params = algorithm?.params_schema.properties ?? {};
  const others = Object.keys(schemas).filter((name) => !FIRST.includes(name) && !SPECIAL.includes(name));

  const { run, isBusy, error } = useAction(async (form) => {
    const job = await send("POST", "v1/jobs", {
      ...readFields(form, schemas),
      params: readFields(form, params, "params."),
    });
    location.hash = path`#/jobs/${job.id}`;
  });

  return html`
    <form onSubmit=${run}>
      <${Card}>
        <${Fields} schemas=${schemas} names=${FIRST}>
          <label>
            <span>Environment</span>
            <input
              name="env"
              list="environments"
              required
              autocomplete="off"
              onInput=${(event) => setEnv(event.target.value)}
            />
            <datalist id="environments">
              ${environments.map(({ id }) => html`<option value=${id} />`)}
            </datalist>
            <${Hint} text="A registered or stored environment, such as \`CartPole-v1\`." />
          </label>
          <label>
            <span>Algorithm</span>
            <select name="algorithm" onChange=${(event) => setChosen(event.target.value)}>
              <option value="">${fitting?.length ? `default (${fitting[0]})` : "default"}</option>
              ${algorithms.map(
                ({ name, needs }) => html`
                  <option value=${name}>
                    ${fitting?.includes(name) === false ? `${name} (needs ${needs})` : name}
                  </option>
                `,
              )}
            </select>
            <${Hint} text=${algorithm?.summary ?? schemas.algorithm.description} />
          </label>
        <//>
        <details hidden=${!algorithm}>
          <summary>Parameters of ${algorithm?.name}</summary>
          <${Fields} schemas=${params} prefix="params." />
        </details>
        <details>
          <summary>More settings</summary>
          <${Fields} schemas=${schemas} names=${others} />
        </details>
        <${Problem} error=${error} />
        <div class="controls">
          <button class="primary" disabled=${isBusy}>${isBusy ? "Trying the environment…" : "Train"}</button>
        </div>
      <//>
    </form>
  `;
}

/** Suggestions, which grow as the service tries each one. The many Atari games come last, and are left out. */
function useEnvironments() {
  const [found, setFound] = useState([]);
  useEffect(() => {
    let isWanted = true;
    (async () => {
      let cursor;
      do {
        const page = await get("v1/environments", { limit: 10, cursor });
        setFound((before) => [...before, ...page.items]);
        cursor = page.next;
      } while (isWanted && cursor && !cursor.startsWith("ALE/"));
    })().catch(() => {}); // The form works without suggestions.
    return () => (isWanted = false);
  }, []);
  return found;
}
