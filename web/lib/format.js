// Numbers as people read them.

const grouped = new Intl.NumberFormat("en-US");
const real = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 6 });
const TIME_UNITS = ["ns", "µs", "ms", "s"];

/** Rounds as the terminal's printf does: an exact half goes to the even digit. @param {number} value @param {number} decimals */
function fixed(value, decimals) {
  const isHalf = Math.abs(value * 2 ** (decimals + 1)) % 2 === 1;
  const scale = 10 ** decimals;
  return (isHalf ? (2 * Math.round((value * scale) / 2)) / scale : value).toFixed(decimals);
}

/** Three digits, by the steps of src/table/units.c. @param {number} value @param {number} base @param {string[]} units */
function scaled(value, base, units) {
  let [rest, step] = [value, 0];
  for (; step < units.length - 1 && Math.abs(rest) >= 999.5; step++) rest /= base;
  if (step === 0 && Math.abs(rest) < 1 && rest !== 0) return `${rest.toPrecision(3)} ${units[0]}`.trim();
  const size = Math.abs(rest);
  const decimals = (step === 0 && Number.isInteger(rest)) || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  return `${fixed(rest, decimals)} ${units[step]}`.trim();
}

/** @param {number} value */
export const count = (value) => grouped.format(value);
/** @param {number} ns */
export const duration = (ns) => scaled(ns, 1000, TIME_UNITS);
/** @param {number} value */
export const bytes = (value) => scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);
/** @param {number} value @param {string} [unit] */
export const metric = (value, unit = "") =>
  scaled(
    value,
    1000,
    ["", "k", "M", "G", "T", "P"].map((prefix) => prefix + unit),
  );
/** @param {number} value */
export const share = (value) => (value > 0 && value < 0.0005 ? "<0.1%" : `${fixed(100 * value, 1)}%`);
/** @param {number} value @param {string} noun */
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/**
 * A time in seconds, with digits down to `step` nanoseconds, in threes: "1.250 300 s".
 * @param {number} ns
 */
export function moment(ns, step = 1) {
  const whole = Math.round(Math.abs(ns));
  const groups = step >= 1e9 ? 0 : step >= 1e6 ? 1 : step >= 1e3 ? 2 : 3;
  const fraction =
    String(whole % 1e9)
      .padStart(9, "0")
      .match(/.../g) ?? [];
  return `${ns < 0 ? "-" : ""}${Math.floor(whole / 1e9)}${groups ? "." : ""}${fraction.slice(0, groups).join("\u202f")} s`;
}

/** Whole numbers are counts of events, which stay exact for as long as they are readable. @param {number} value */
function anyReal(value) {
  if (Math.abs(value) >= (Number.isInteger(value) ? 1e12 : 1e9)) return metric(value);
  return Math.abs(value) >= 1e6 ? count(Math.round(value)) : real.format(value);
}

/** @type {Record<string, (value: number) => string>} */
const BY_UNIT = {
  count,
  ns: duration,
  time: moment,
  bytes,
  share,
  flag: (value) => (value ? "yes" : "no"),
  real: anyReal,
  bytes_per_s: (value) => metric(value, "B/s"),
  flops_per_s: (value) => metric(value, "FLOP/s"),
};

/** @param {Cell} value @param {string} unit */
export function cell(value, unit) {
  if (value === null) return "–";
  return typeof value === "number" && unit in BY_UNIT ? BY_UNIT[unit](value) : String(value);
}

/** The keys of times that a row's `error_ns` can be about; of those that it has, it is about the first. */
export const ESTIMATE_KEYS = ["gpu_ns", "total_ns", "compute_ns", "busy_ns"];

/**
 * As src/analysis/estimate.c marks it: " ±3%" or " or more", and nothing for an exact time.
 * @param {number | null} ns @param {Fields} row
 */
export function mark(ns, { estimated, error_ns }) {
  if (ns === null || !(estimated || error_ns)) return "";
  if (error_ns === null) return " or more";
  const percent = (100 * error_ns) / ns;
  if (!(percent > 0)) return "";
  if (percent >= 1000) return " >±999%";
  return ` ±${percent < 0.9 ? (Math.ceil(10 * percent) / 10).toFixed(1) : Math.ceil(percent)}%`;
}

/** A time that may be an estimate. @param {Fields} row @param {string} key */
export const figure = (row, key) => cell(row[key], "ns") + mark(row[key], row);

/** "critical_path" as "Critical path". @param {string} key */
export const sentence = (key) => key.charAt(0).toUpperCase() + key.slice(1).replaceAll("_", " ");

/** The least of 1, 2, 5, 10, 20... that is at least `least`. @param {number} least */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}
