// The parts that pages are made of. In an `html` template a value is always text or a node, never markup.

import htm from "htm";
import { h } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { get, path } from "./api.js";
import { useAction, useLoaded } from "./hooks.js";

export const html = htm.bind(h);

export function Heading({ title, about, children }) {
  useEffect(() => void (document.title = `${title} · rlyard`), [title]);
  return html`
    <div class="heading">
      <div>
        <h1>${title}</h1>
        ${about && html`<p class="about">${about}</p>`}
      </div>
      <div class="controls">${children}</div>
    </div>
  `;
}

export const Card = ({ title, controls, children }) => html`
  <section class="card" aria-label=${title}>
    ${
      title &&
      html`
        <header>
          <h2>${title}</h2>
          <div class="controls">${controls}</div>
        </header>
      `
    }
    ${children}
  </section>
`;

export const Problem = ({ error }) => error && html`<p class="problem" role="alert">${error.message ?? error}</p>`;

/** Shows any error, above the last data that came. */
export const Loaded = ({ state: { data, error }, children }) => html`
  <${Problem} error=${error} />
  ${data ? children(data) : !error && html`<p class="empty">Loading…</p>`}
`;

export const Status = ({ status, reached_target }) =>
  reached_target === false && status === "succeeded"
    ? html`<span class="status missed">missed target</span>`
    : html`<span class="status ${status}">${status}</span>`;

export const PolicyLink = ({ id }) => html`<a class="id" href=${path`#/policies/${id}`}>${id}</a>`;

/** A figure, and perhaps a remark on it. */
export const noted = (figure, note) => html`${figure}${note && html` <small>${note}</small>`}`;

export const Swatch = ({ colour }) => html`<span class="swatch" style=${{ background: colour }} />`;

export const Facts = ({ kind, facts }) => html`
  <dl class=${kind}>
    ${facts.map(
      ([name, value]) => html`
        <div>
          <dt>${name}</dt>
          <dd>${value}</dd>
        </div>
      `,
    )}
  </dl>
`;

export const Choice = ({ label, choices, value, onChoose }) => html`
  <select aria-label=${label} value=${value} onChange=${(event) => onChoose(event.target.value)}>
    ${choices.map(([choice, words]) => html`<option value=${choice}>${words}</option>`)}
  </select>
`;

/** Each column is its title, a function from a row to its cell, and perhaps a class. */
export const Table = ({ columns, rows }) => html`
  <div class="scrolls">
    <table class="list">
      <thead>
        <tr>
          ${columns.map(([title, , kind]) => html`<th class=${kind}>${title}</th>`)}
        </tr>
      </thead>
      <tbody>
        ${rows.map(
          (row, index) => html`
            <tr key=${row.id ?? index}>
              ${columns.map(([, cell, kind]) => html`<td class=${kind}>${cell(row, index)}</td>`)}
            </tr>
          `,
        )}
      </tbody>
    </table>
  </div>
`;

/** One of the API's lists, a page at a time, so that its length does not matter. */
export function Listing({ route, filters = {}, columns, empty }) {
  const [cursors, setCursors] = useState([]);
  const state = useLoaded(
    () => get(route, { ...filters, limit: 50, cursor: cursors.at(-1) }),
    [cursors],
    () => true,
  );
  const show = ({ items, next }) => html`
    <${Card}>
      ${items.length ? html`<${Table} columns=${columns} rows=${items} />` : html`<p class="empty">${empty}</p>`}
    <//>
    <div class="controls pager" hidden=${!next && !cursors.length}>
      <button disabled=${!cursors.length} onClick=${() => setCursors(cursors.slice(0, -1))}>Newer</button>
      <button disabled=${!next || next === cursors.at(-1)} onClick=${() => setCursors([...cursors, next])}>
        Older
      </button>
    </div>
  `;
  return html`<${Loaded} state=${state}>${show}<//>`;
}

export function Button({ act, children }) {
  const { run, isBusy, error } = useAction(act);
  return html`
    <${Problem} error=${error} />
    <button disabled=${isBusy} onClick=${run}>${children}</button>
  `;
}

/** A button that asks before it acts. `act` is given the dialog's form. */
export function DialogButton({ label, kind, ...dialog }) {
  const [isOpen, setIsOpen] = useState(false);
  return html`
    <button class=${kind} onClick=${() => setIsOpen(true)}>${label}</button>
    ${isOpen && html`<${Dialog} label=${label} close=${() => setIsOpen(false)} ...${dialog} />`}
  `;
}

function Dialog({ label, title, act, close, children }) {
  const dialog = useRef(null);
  const { run, isBusy, error } = useAction((form) => act(form).then(close));
  useEffect(() => dialog.current.showModal(), []);
  return html`
    <dialog ref=${dialog} onClose=${close} aria-label=${title}>
      <form onSubmit=${run}>
        <h2>${title}</h2>
        ${children}
        <${Problem} error=${error} />
        <div class="controls">
          <button type="button" onClick=${close}>Back</button>
          <button class="primary" disabled=${isBusy}>${label}</button>
        </div>
      </form>
    </dialog>
  `;
}
