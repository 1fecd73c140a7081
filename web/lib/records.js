// Reads tables by column key.

/** @param {Table} table @param {Cell[]} row @returns {Fields} */
export const fieldsOf = (table, row) => Object.fromEntries(table.columns.map(({ key }, i) => [key, row[i]]));

/** @param {Tables} report @param {string} key */
export const tableOf = (report, key) => report.tables.find((table) => table.key === key);

/** The rows of a table; none if the report lacks it. @param {Tables} report @param {string} key */
export function records(report, key) {
  const table = tableOf(report, key);
  return table ? table.rows.map((row) => fieldsOf(table, row)) : [];
}

/** The name to show for a row. @param {Fields} row @returns {string} */
export const shortName = (row) => row.short_name ?? row.name ?? "";

/** @param {Fields[]} rows @param {string} key @returns {number} */
export const sum = (rows, key) => rows.reduce((total, row) => total + (row[key] ?? 0), 0);

/** @param {number[]} values */
export const greatest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);

/** The rows' time together, and an error that is wide enough for all of theirs. @param {Fields[]} rows @param {string} key */
export function together(rows, key) {
  const sampled = rows.some((row) => row.estimated || (row[key] === null && row.samples === 0));
  const lacking = sampled && rows.some((row) => row.error_ns === null);
  return { [key]: sum(rows, key), estimated: sampled, error_ns: lacking ? null : sum(rows, "error_ns") };
}
