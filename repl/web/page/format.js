const exactFormat = new Intl.NumberFormat("en-US");
const compactFormat = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (n) => exactFormat.format(n);

export const compact = (n) => compactFormat.format(n);

export const rows = (n) => `${count(n)} ${n === 1 ? "row" : "rows"}`;

export const rate = (perSecond) => (perSecond == null ? "–" : `${compact(perSecond < 10 ? +perSecond.toFixed(1) : Math.round(perSecond))} rows/s`);

export function bytes(n) {
  const power = Math.min(Math.floor(Math.log2(n || 1) / 10), 4);
  return `${+(n / 1024 ** power).toFixed(1)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export function duration(seconds) {
  if (seconds < 1) return `${+(seconds * 1000).toFixed(1)} ms`;
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}

export const ago = (seconds) => (seconds < 1 ? "just now" : `${duration(seconds)} ago`);

// The Swedish form is 2024-01-31 09:30:00, in local time.
export const timestamp = (milliseconds) => new Date(milliseconds).toLocaleString("sv-SE");

export const shortName = (name) => name.split(".").at(-1);

export const catalogOf = (name) => (name.includes(".") ? name.split(".")[0] : "");

export const link = (kind, name) => `#/${kind}/${encodeURIComponent(name)}`;
