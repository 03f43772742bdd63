import { useState } from "preact/hooks";
import { short } from "../format";
import { useSize } from "../hooks";

export interface Point {
  label: string;
  value: number;
}

interface ChartProps {
  title: string;
  kind: "bar" | "line";
  points: Point[];
  format?: (value: number) => string;
}

const MARGIN = { left: 68, right: 36, top: 28, bottom: 30 };

/** Round numbers from at most `low` to at least `high`. */
function ticksOver(low: number, high: number): number[] {
  const rough = (high - low || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(low / step);
  const last = Math.max(Math.ceil(high / step), first + 1);
  return Array.from({ length: last - first + 1 }, (_, i) => (first + i) * step);
}

export function Chart({ title, kind, points, format = short }: ChartProps) {
  const [ref, { width, height }] = useSize<HTMLDivElement>();
  const [pointed, setPointed] = useState(-1);
  const values = points.map(({ value }) => value);
  const ticks = ticksOver(Math.min(0, ...values), Math.max(0, ...values));
  const [low = 0, high = 1] = [ticks[0], ticks.at(-1)];
  const band = (width - MARGIN.left - MARGIN.right) / points.length;
  const bar = Math.min(band * 0.72, 56);
  const x = (i: number) => MARGIN.left + band * (i + 0.5);
  const y = (value: number) =>
    MARGIN.top + ((high - value) / (high - low)) * (height - MARGIN.top - MARGIN.bottom);
  const line = values.map((value, i) => `${x(i)},${y(value)}`).join(" ");
  const stride = Math.ceil(
    (7 * Math.min(12, Math.max(...points.map((p) => p.label.length))) + 12) / band,
  );
  const current = points[pointed];

  return (
    <div class="chart" ref={ref}>
      {band > 0 && points.length > 0 && (
        <svg
          role="img"
          aria-label={title}
          onPointerMove={(event) => setPointed(Math.floor((event.offsetX - MARGIN.left) / band))}
          onPointerLeave={() => setPointed(-1)}
        >
          {ticks.map((tick) => (
            <g key={tick}>
              <line x1={MARGIN.left} x2={width - MARGIN.right} y1={y(tick)} y2={y(tick)} />
              <text x={MARGIN.left - 8} y={y(tick) + 4} text-anchor="end">
                {format(tick)}
              </text>
            </g>
          ))}
          {kind === "line" && (
            <>
              <polygon points={`${x(0)},${y(0)} ${line} ${x(points.length - 1)},${y(0)}`} />
              <polyline points={line} />
              {current && <circle cx={x(pointed)} cy={y(current.value)} r={4} />}
            </>
          )}
          {points.map(({ label, value }, i) => (
            <g key={i}>
              {kind === "bar" && (
                <rect
                  class={i === pointed ? "pointed" : ""}
                  x={x(i) - bar / 2}
                  y={y(Math.max(value, 0))}
                  width={bar}
                  height={Math.abs(y(value) - y(0))}
                  rx={Math.min(3, bar / 2)}
                />
              )}
              {i % stride === 0 && (
                <text x={x(i)} y={height - 10} text-anchor="middle">
                  {label.length > 12 ? `${label.slice(0, 11)}…` : label}
                </text>
              )}
            </g>
          ))}
          {current && (
            <text class="reading" x={width - MARGIN.right} y={16} text-anchor="end">
              {current.label}: {format(current.value)}
            </text>
          )}
        </svg>
      )}
    </div>
  );
}
