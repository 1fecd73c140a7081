// The shapes that the server sends. Times are nanoseconds since the profile began.

type Cell = number | string | null;
type Params = Record<string, string | number | null | undefined>;
type Span = { from: number; to: number };
/** A table's row by column key. */
// biome-ignore lint/suspicious/noExplicitAny: each view has its own columns.
type Fields = Record<string, any>;

interface Column {
  key: string;
  title: string;
  unit: string;
  /** The terminal leaves it out. */
  extra: boolean;
  group: string | null;
}

interface Table {
  key: string;
  title: string;
  columns: Column[];
  /** From row `offset` on. */
  rows: Cell[][];
  offset: number;
  /** Null if the view was stopped before its end. */
  total: number | null;
  screen_rows: number;
}

interface Tables {
  tables: Table[];
  notes: { level: "info" | "warning"; text: string }[];
  headlines: string[];
}

interface Info {
  /** Changes whenever the profile does; 0 while there is none. */
  generation: number;
  title: string;
  duration_ns: number;
  events: number;
  processes: number;
  running: boolean;
  has_counters: boolean;
  /** Only a sample of the GPU's work was timed. */
  sampled: boolean;
  views: { name: string; summary: string }[];
  /** The generation that the timeline shows; 0 while the first index is being built. */
  indexed: number;
  index_share: number;
  error: string | null;
  has_baseline: boolean;
  allow_run: boolean;
  allow_source: boolean;
}

interface Track {
  id: number;
  process: number;
  /** Its kind's key, that kind's position among an owner's tracks, and what src/tracks/kind.h says of it. */
  kind: string;
  position: number;
  scope: "thread" | "process" | "device";
  shape: "slices" | "busy" | "level";
  order: "seen" | "part" | "time";
  group: string | null;
  folded: boolean;
  color: string | null;
  repeats: boolean;
  /** Of a level. */
  unit: "plain" | "bytes" | "ns" | "bytes_per_s" | "percent";
  /** Another unit, and how many of it one as recorded is. */
  symbol?: string;
  factor?: number;
  /** A device or a thread. */
  owner: number;
  owner_label: string;
  part: number;
  label: string;
  lanes: number;
  /** In its process's steady steps, or if there are none, in all. */
  events: number;
  total_ns: number;
  peak: number;
}

interface Process {
  number: number;
  pid: number;
  label: string;
  detail: string;
  /** Only a sample of its GPU work has times. */
  sampled: boolean;
  devices: Track[];
  /** What its steps are called, the main loop's first, and whether only parts of it were searched for them. */
  loop?: { kinds: string[]; in_parts: boolean };
  /** `records` is -1 if unknown. */
  losses: { start: number; end: number; records: number; cause: string | null }[];
  gaps?: { start: number; end: number; reason: string }[];
}

interface EventName {
  name: string;
  kind: string;
  match: boolean;
  /** Of a step. */
  state?: "warm_up" | "steady" | "slow";
}

interface Lane {
  /** Start, duration and place in `names`, for one event after another. */
  events: number[];
  /** Two hexadecimal digits a pixel: 00 for nothing, else 01 to ff by the busy share. */
  density?: string;
  values?: (number | null)[];
}

interface Lanes {
  lanes: Lane[];
  names: EventName[];
}

/** One event, where it is drawn. */
interface Place {
  process: number;
  track: number;
  lane: number;
  start_ns: number;
  end_ns: number;
}

interface Found {
  matches: number;
  place: Place | null;
}

/** The server, or the data inside an exported page. */
interface Source {
  live: boolean;
  // biome-ignore lint/suspicious/noExplicitAny: each route has its own shape.
  get(route: string, params?: Params, signal?: AbortSignal): Promise<any>;
}

interface Page {
  element: HTMLElement;
  /** Called when it is shown, and again when the profile or the address changes. */
  show(): void;
}
