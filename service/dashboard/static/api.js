// Calls to the service. Addresses are relative, so the dashboard also works under a proxy's prefix.

const KEY = "rlyard-key";

/** Fires "refused" when the service wants another key. */
export const access = new EventTarget();
export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const setKey = (key) => sessionStorage.setItem(KEY, key);
export const forgetKey = () => sessionStorage.removeItem(KEY);

/** A template tag that keeps each value within its own part of a path. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

export const isActive = ({ status }) => status === "queued" || status === "running";

export async function request(route, { headers, ...options } = {}) {
  const key = hasKey() ? { Authorization: `Bearer ${sessionStorage.getItem(KEY)}` } : {};
  const response = await fetch(route, { ...options, headers: { ...key, ...headers } }).catch(() => {
    throw new Error("The service does not answer.");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({ detail: `The service answered ${response.status}.` }));
  if (response.status === 401 || response.status === 403) {
    access.dispatchEvent(new CustomEvent("refused", { detail: response.status === 401 ? "Wrong key." : detail }));
  }
  throw Object.assign(new Error(detail), { status: response.status });
}

export async function get(route, query = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  return (await request(given.size ? `${route}?${given}` : route)).json();
}

/** A body that is text already goes as it is, so that its long integers stay exact. */
export async function send(method, route, body = {}) {
  const text = typeof body === "string" ? body : JSON.stringify(body);
  return (await request(route, { method, body: text, headers: { "Content-Type": "application/json" } })).json();
}

/** A plain link could not carry the key. */
export async function download(route, name) {
  const href = URL.createObjectURL(await (await request(route)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Server-sent events, in the batches that they arrive in. EventSource could not carry the key either. */
export async function* events(route, lastId, signal) {
  const response = await request(route, { signal, headers: lastId ? { "Last-Event-ID": lastId } : {} });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const blocks = (unfinished + chunk.value).split("\n\n");
    unfinished = blocks.pop();
    yield blocks
      .map((block) => Object.fromEntries(block.split("\n").map((line) => line.split(/: ?(.*)/s, 2))))
      .filter(({ data }) => data)
      .map(({ id, event, data }) => ({ id, event, data: JSON.parse(data) }));
  }
}
