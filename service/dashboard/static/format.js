// Numbers and times as people read them.

const NOTHING = "–";
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const precise = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });
const dated = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export function number(value) {
  if (value === null || value === undefined) return NOTHING;
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-3)) return value.toExponential(1);
  return (size >= 1000 ? whole : precise).format(value);
}

export const tick = (value) =>
  Math.abs(value) >= 1000 && Math.abs(value) < 1e15 ? short.format(value) : number(value);

export const interval = (ends) => (ends ? ends.map(number).join(" to ") : NOTHING);

export const time = (stamp) => dated.format(new Date(stamp));

export function duration(seconds) {
  if (seconds === null) return NOTHING;
  if (seconds < 59.5) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  const rounded = Math.round(seconds);
  const minutes = Math.floor(rounded / 60);
  return minutes < 60 ? `${minutes} min ${rounded % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** On one line, with a space after each comma. Within a string, a line break is an escape, and so stays. */
export const json = (value) => JSON.stringify(value, null, 1).replace(/,\n */g, ", ").replace(/\n */g, "");

/** A value of a spec: text as it is, and all else as JSON. */
export const setting = (value) => (typeof value === "string" ? value : json(value));

export const settings = (values) =>
  Object.entries(values)
    .map(([name, value]) => `${name}=${setting(value)}`)
    .join(", ");

export const jobTitle = ({ spec }) => spec.name?.trim() || `${spec.algorithm} on ${spec.env}`;
