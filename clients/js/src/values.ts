// Arrow's getters give raw words for decimals and intervals, and proxies for nested values.
import { type Data, DataType, DateUnit, TimeUnit, Vector } from "apache-arrow";

export interface Interval {
  months: number;
  days: number;
  nanoseconds: bigint;
}

export type Value =
  | null
  | boolean
  | number
  | bigint
  | string
  | Date
  | Uint8Array
  | Interval
  | Value[]
  | Map<Value, Value>
  | { [name: string]: Value };

type Getter = (row: number) => Value;

const DAY_MS = 86_400_000;
const DIGITS_OF_UNIT = {
  [TimeUnit.SECOND]: 0,
  [TimeUnit.MILLISECOND]: 3,
  [TimeUnit.MICROSECOND]: 6,
  [TimeUnit.NANOSECOND]: 9,
};

/** The signed little-endian integer in `count` words from `start`. */
function integerAt(words: Uint32Array | Int32Array, start: number, count: number): bigint {
  let sum = 0n;
  for (let i = start + count - 1; i >= start; i--) sum = (sum << 32n) | BigInt(words[i]! >>> 0);
  return BigInt.asIntN(32 * count, sum);
}

function decimal(units: bigint, scale: number): bigint | string {
  if (scale === 0) return units;
  const digits = String(units < 0n ? -units : units).padStart(scale + 1, "0");
  return `${units < 0n ? "-" : ""}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

function timestamp(ticks: bigint, unit: TimeUnit): Date {
  const perSecond = 10n ** BigInt(DIGITS_OF_UNIT[unit]);
  const roundDown = ticks < 0n ? perSecond - 1n : 0n;
  return new Date(Number((ticks * 1000n - roundDown) / perSecond));
}

function time(ticks: bigint, unit: TimeUnit): string {
  const digits = DIGITS_OF_UNIT[unit];
  const perSecond = 10n ** BigInt(digits);
  const seconds = ticks / perSecond;
  const clock = [seconds / 3600n, (seconds / 60n) % 60n, seconds % 60n];
  const fraction = `.${String(ticks % perSecond).padStart(digits, "0")}`.replace(/\.?0*$/, "");
  return clock.map((part) => String(part).padStart(2, "0")).join(":") + fraction;
}

function interval(words: Int32Array, start: number): Interval {
  const nanoseconds = integerAt(words, start + 2, 2);
  return { months: words[start]!, days: words[start + 1]!, nanoseconds };
}

function scalarGetter(data: Data): Getter {
  const { type, stride } = data;
  const words = data.values as Int32Array;
  const ticks = data.values as BigInt64Array;
  if (DataType.isDecimal(type)) {
    return (row) => decimal(integerAt(words, row * stride, stride), type.scale);
  }
  if (DataType.isDate(type) && type.unit === DateUnit.DAY) {
    return (row) => new Date(words[row]! * DAY_MS);
  }
  if (DataType.isTimestamp(type)) return (row) => timestamp(ticks[row]!, type.unit);
  if (DataType.isTime(type)) return (row) => time(BigInt(ticks[row]!), type.unit);
  if (DataType.isInterval(type)) return (row) => interval(words, row * stride);
  const vector = new Vector([data]);
  return (row) => vector.get(row) as Value;
}

function nestedGetter(data: Data): Getter {
  const { type, stride } = data;
  const children = data.children.map(decodeColumn);
  const offsets = data.valueOffsets as Int32Array;
  const items = (row: number) => children[0]!.slice(offsets[row], offsets[row + 1]);
  const field = (child: number, row: number) =>
    [type.children[child]!.name, children[child]![row]!] as const;

  if (DataType.isList(type)) return items;
  if (DataType.isFixedSizeList(type)) {
    return (row) => children[0]!.slice(row * stride, (row + 1) * stride);
  }
  if (DataType.isMap(type)) {
    return (row) => new Map(items(row).map((entry) => Object.values(entry!) as [Value, Value]));
  }
  if (DataType.isUnion(type)) {
    const tags = data.typeIds as Int8Array;
    return (row) => Object.fromEntries([field(type.typeIdToChildIndex[tags[row]!]!, row)]);
  }
  return (row) => Object.fromEntries(children.map((_, child) => field(child, row)));
}

/** One column of a record batch that has not been sliced, as plain values. */
export function decodeColumn(data: Data): Value[] {
  const get = data.children.length > 0 ? nestedGetter(data) : scalarGetter(data);
  return Array.from({ length: data.length }, (_, row) => (data.getValid(row) ? get(row) : null));
}
