// Form fields made from the API's own JSON Schemas, so that a new setting needs no change here.

import { get } from "./api.js";
import { setting } from "./format.js";
import { html } from "./widgets.js";

export const specFields = async () => (await get("openapi.json")).components.schemas.JobSpec.properties;

/** An optional field is "this or null". */
const plain = (schema) => ({ ...schema.anyOf?.[0], ...schema });

const labelOf = (name) =>
  name
    .split(".")
    .at(-1)
    .replaceAll("_", " ")
    .replace(/./, (first) => first.toUpperCase());

/** A schema's description has `code` in it. */
export const Hint = ({ text = "" }) => html`
  <small>
    ${text.split("`").map((part, index) => (index % 2 ? html`<code>${part}</code>` : part))}
  </small>
`;

/** Left empty, it takes the service's default. */
export function Field({ name, schema }) {
  const { type, enum: options, default: usual, description } = plain(schema);
  const choices = type === "boolean" ? [true, false] : options;
  const placeholder = usual === undefined || usual === null ? "" : setting(usual);
  return html`
    <label>
      <span>${labelOf(name)}</span>
      ${
        choices
          ? html`
              <select name=${name}>
                <option value="">${placeholder ? `default (${placeholder})` : "default"}</option>
                ${choices.map((choice) => html`<option>${String(choice)}</option>`)}
              </select>
            `
          : html`<input name=${name} placeholder=${placeholder} autocomplete="off" spellcheck=${false} />`
      }
      <${Hint} text=${description} />
    </label>
  `;
}

export const Fields = ({ schemas, names = Object.keys(schemas), prefix = "", children }) => html`
  <div class="fields">
    ${children}
    ${names.map((name) => html`<${Field} key=${name} name=${prefix + name} schema=${schemas[name]} />`)}
  </div>
`;

/** The fields that were filled in. */
export function readFields(form, schemas, prefix = "") {
  const given = new FormData(form);
  return Object.fromEntries(
    Object.entries(schemas).flatMap(([name, schema]) => {
      const text = given.get(prefix + name)?.trim();
      return text ? [[name, valueOf(text, plain(schema).type)]] : [];
    }),
  );
}

/** What cannot be read stays text, and the service then says what it expected. */
function valueOf(text, type) {
  if (type === "string") return text;
  if (type !== "array" && !Number.isNaN(Number(text))) return Number.isFinite(Number(text)) ? Number(text) : text;
  try {
    return JSON.parse(type === "array" && !text.startsWith("[") ? `[${text}]` : text);
  } catch {
    return text;
  }
}
