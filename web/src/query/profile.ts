// Statistics of a result's columns, over the rows that the browser holds.
import { isNumeric, isTemporal, valueText } from "../format";
import type { Result, Value } from "../sql";

const BINS = 20;
const COMMONEST = 4;

type Cell = Value | undefined;

const order = <T>(one: T, other: T) => (one < other ? -1 : Number(one > other));

/** Numbers that a double cannot hold come as strings; integers among them are compared exactly. */
function compareNumbers(one: Cell, other: Cell): number {
  const rough = order(Number(one), Number(other));
  if (rough !== 0 || typeof one !== "string" || typeof other !== "string") return rough;
  return (one.startsWith("-") ? -1 : 1) * (one.length - other.length || order(one, other));
}

export function comparerFor(type: string): (one: Cell, other: Cell) => number {
  return isNumeric(type) ? compareNumbers : (one, other) => order(valueText(one), valueText(other));
}

export interface Profile {
  nulls: number;
  distinct: number;
  commonest: [string, number][];
  /** Of numbers and times. */
  range?: { low: string; high: string; bins: number[] };
}

function rangeOf(values: Cell[], type: string): Profile["range"] {
  const measure = isNumeric(type) ? Number : (value: Cell) => Date.parse(valueText(value));
  const measures = values.map((value) => measure(value));
  let [lowest, highest, low, high] = [-1, -1, Infinity, -Infinity];
  measures.forEach((value, i) => {
    if (!Number.isFinite(value)) return;
    if (value < low) [lowest, low] = [i, value];
    if (value > high) [highest, high] = [i, value];
  });
  if (!(low < high)) return undefined;
  const bins = new Array<number>(BINS).fill(0);
  for (const value of measures.filter(Number.isFinite)) {
    const bin = Math.min(BINS - 1, Math.floor(((value - low) / (high - low)) * BINS));
    bins[bin] = (bins[bin] ?? 0) + 1;
  }
  return { low: valueText(values[lowest]), high: valueText(values[highest]), bins };
}

export function profile({ columns, rows }: Result, index: number): Profile {
  const type = columns[index]?.type ?? "";
  const values = rows.map((row) => row[index]).filter((value) => value !== null);
  const counts = new Map<string, number>();
  for (const text of values.map(valueText)) counts.set(text, (counts.get(text) ?? 0) + 1);
  const range = isNumeric(type) || isTemporal(type) ? rangeOf(values, type) : undefined;
  const commonest = range ? [] : [...counts].sort(([, one], [, other]) => other - one);
  return {
    nulls: rows.length - values.length,
    distinct: counts.size,
    commonest: commonest.slice(0, COMMONEST),
    range,
  };
}
