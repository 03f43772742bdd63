import { useMemo, useState } from "preact/hooks";
import { count, isNumeric, isTemporal, valueText } from "../format";
import type { Result } from "../sql";
import { Chart, type Point } from "../ui/Chart";
import { Segments, Select } from "../ui/controls";
import { comparerFor } from "./profile";

const MOST_POINTS = { bar: 30, line: 2000 };
const ROW_COUNT = -1;

type Kind = keyof typeof MOST_POINTS;
type Measure = "sum" | "average";

/** A point for each value of column `x`. A line is in their order. Bars are in that of the rows,
 * or by size if there are too many to show. */
function summarize({ columns, rows }: Result, x: number, y: number, measure: Measure, kind: Kind) {
  const groups = new Map<string, { sum: number; size: number }>();
  for (const row of rows) {
    const value = y === ROW_COUNT ? 1 : Number(row[y] ?? NaN);
    if (!Number.isFinite(value)) continue;
    const label = valueText(row[x]);
    const { sum, size } = groups.get(label) ?? { sum: 0, size: 0 };
    groups.set(label, { sum: sum + value, size: size + 1 });
  }
  const isAverage = measure === "average" && y !== ROW_COUNT;
  const points = [...groups].map(([label, { sum, size }]): Point => ({
    label,
    value: isAverage ? sum / size : sum,
  }));
  const compare = comparerFor(columns[x]?.type ?? "");
  if (kind === "line") return points.sort((one, other) => compare(one.label, other.label));
  return points.length > MOST_POINTS.bar
    ? points.sort((one, other) => other.value - one.value)
    : points;
}

export function QuickChart({ result }: { result: Result }) {
  const { columns } = result;
  const numeric = columns.map(({ type }) => isNumeric(type));
  const [x, setX] = useState(Math.max(numeric.indexOf(false), 0));
  const [y, setY] = useState(numeric.findIndex((isNumber, i) => isNumber && i !== x));
  const [measure, setMeasure] = useState<Measure>("sum");
  const [kind, setKind] = useState<Kind>(isTemporal(columns[x]?.type ?? "") ? "line" : "bar");
  const points = useMemo(
    () => summarize(result, x, y, measure, kind),
    [result, x, y, measure, kind],
  );
  const names = columns.map(({ name }, i) => [i, name] as const);
  const most = MOST_POINTS[kind];
  return (
    <div class="quick-chart">
      <div class="bar">
        <Segments label="Kind of chart" options={["bar", "line"]} value={kind} onChange={setKind} />
        {y !== ROW_COUNT && (
          <Segments
            label="Measure"
            options={["sum", "average"]}
            value={measure}
            onChange={setMeasure}
          />
        )}
        <Select
          bare
          label="Value"
          options={{
            ...Object.fromEntries(names.filter(([i]) => numeric[i])),
            [ROW_COUNT]: "number of rows",
          }}
          value={String(y)}
          onChange={(i) => setY(Number(i))}
        />
        <span class="muted">by</span>
        <Select
          bare
          label="Group"
          options={Object.fromEntries(names)}
          value={String(x)}
          onChange={(i) => setX(Number(i))}
        />
        {points.length > most && (
          <span class="muted">
            {kind === "bar" ? "Top" : "First"} {count(most)} of {count(points.length)}
          </span>
        )}
      </div>
      <Chart
        title={`${columns[y]?.name ?? "Rows"} by ${columns[x]?.name}`}
        kind={kind}
        points={points.slice(0, most)}
      />
    </div>
  );
}
