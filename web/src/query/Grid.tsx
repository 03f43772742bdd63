import { useMemo, useState } from "preact/hooks";
import { count, isNumeric, sentence, valueText } from "../format";
import { useSize } from "../hooks";
import type { Column, Result, Row } from "../sql";
import { copy, Copyable } from "../ui/controls";
import { Dialog } from "../ui/Dialog";
import { toast } from "../ui/Toasts";
import { comparerFor } from "./profile";

// In pixels. query.css has the same heights.
const ROW_HEIGHT = 28;
const HEADER_HEIGHT = 46;
const GUTTER_WIDTH = 68;
const SPARE_ROWS = 12;
const SPARE_WIDTH = 400;
const MOST_CELL_CHARACTERS = 200;

interface Placed extends Column {
  index: number;
  left: number;
  width: number;
}

interface Order {
  index: number;
  direction: "ascending" | "descending";
}

const clamp = (value: number, low: number, high: number) => Math.max(low, Math.min(value, high));

function place({ columns, rows }: Result): Placed[] {
  const sample = [...rows.slice(0, 100), ...rows.slice(-100)];
  let right = GUTTER_WIDTH;
  return columns.map((column, index) => {
    const lengths = sample.map((row) => valueText(row[index]).length);
    const width = clamp(
      Math.max(column.name.length, column.type.length, ...lengths) * 9 + 28,
      92,
      440,
    );
    right += width;
    return { ...column, index, left: right - width, width };
  });
}

/** Nulls come last either way. */
function sorted({ columns, rows }: Result, order?: Order): Row[] {
  if (!order) return rows;
  const { index, direction } = order;
  const compare = comparerFor(columns[index]?.type ?? "");
  const sign = direction === "ascending" ? 1 : -1;
  return rows
    .filter((row) => row[index] !== null)
    .sort((one, other) => sign * compare(one[index], other[index]))
    .concat(rows.filter((row) => row[index] === null));
}

/** Draws only the rows and columns in view, so that the size of a result does not matter. */
export function Grid({ result }: { result: Result }) {
  const [ref, size] = useSize<HTMLDivElement>();
  const [scroll, setScroll] = useState({ top: 0, left: 0 });
  const [order, setOrder] = useState<Order>();
  const [active, setActive] = useState({ row: 0, column: 0 });
  const [isInspecting, setInspecting] = useState(false);
  const columns = useMemo(() => place(result), [result]);
  const rows = useMemo(() => sorted(result, order), [result, order]);

  const page = Math.floor((size.height - HEADER_HEIGHT) / ROW_HEIGHT);
  const first = Math.max(0, Math.floor(scroll.top / ROW_HEIGHT) - SPARE_ROWS);
  const shown = columns.filter(
    ({ left, width }) =>
      left + width > scroll.left - SPARE_WIDTH && left < scroll.left + size.width + SPARE_WIDTH,
  );
  const width = columns.reduce((sum, column) => sum + column.width, GUTTER_WIDTH);
  const activeText = valueText(rows[active.row]?.[active.column]);

  function moveTo(toRow: number, toColumn: number) {
    const row = clamp(toRow, 0, rows.length - 1);
    const column = columns[clamp(toColumn, 0, columns.length - 1)];
    if (!column) return;
    setActive({ row, column: column.index });
    const top = row * ROW_HEIGHT;
    ref.current?.scrollTo({
      top: clamp(scroll.top, top + ROW_HEIGHT + HEADER_HEIGHT - size.height, top),
      left: clamp(scroll.left, column.left + column.width - size.width, column.left - GUTTER_WIDTH),
    });
  }

  function sortBy(index: number) {
    if (order?.index !== index) setOrder({ index, direction: "ascending" });
    else setOrder(order.direction === "ascending" ? { index, direction: "descending" } : undefined);
  }

  function onKeyDown(event: KeyboardEvent) {
    const { row, column } = active;
    const actions: Record<string, () => void> = {
      ArrowUp: () => moveTo(row - 1, column),
      ArrowDown: () => moveTo(row + 1, column),
      ArrowLeft: () => moveTo(row, column - 1),
      ArrowRight: () => moveTo(row, column + 1),
      PageUp: () => moveTo(row - page, column),
      PageDown: () => moveTo(row + page, column),
      Home: () => moveTo(row, 0),
      End: () => moveTo(row, Infinity),
      Enter: () => setInspecting(rows.length > 0),
      s: () => sortBy(column),
      "Mod-Home": () => moveTo(0, column),
      "Mod-End": () => moveTo(Infinity, column),
      "Mod-c": () =>
        void copy(activeText).catch((error: Error) => toast(sentence(error.message), "alert")),
    };
    const action = actions[(event.ctrlKey || event.metaKey ? "Mod-" : "") + event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }

  const cell = ({ index, left, width, type }: Placed) => ({
    "aria-colindex": index + 1,
    "data-numeric": isNumeric(type),
    style: { left, width },
  });

  return (
    <>
      <div
        class="grid"
        ref={ref}
        role="grid"
        tabIndex={0}
        aria-label="Result"
        aria-rowcount={rows.length + 1}
        aria-colcount={columns.length}
        aria-activedescendant={`cell-${active.row}-${active.column}`}
        onScroll={({ currentTarget }) =>
          setScroll({ top: currentTarget.scrollTop, left: currentTarget.scrollLeft })
        }
        onKeyDown={onKeyDown}
      >
        <div style={{ width, height: HEADER_HEIGHT + rows.length * ROW_HEIGHT }}>
          <div role="row" class="head" aria-rowindex={1}>
            <span class="gutter" />
            {shown.map((column) => (
              <div
                key={column.index}
                role="columnheader"
                title={`${column.name} ${column.type}`}
                aria-sort={order?.index === column.index ? order.direction : undefined}
                onClick={() => sortBy(column.index)}
                {...cell(column)}
              >
                <strong>{column.name}</strong>
                <small>{column.type.toLowerCase()}</small>
              </div>
            ))}
          </div>
          {rows.slice(first, first + page + 2 * SPARE_ROWS).map((values, offset) => {
            const row = first + offset;
            return (
              <div
                key={row}
                role="row"
                aria-rowindex={row + 2}
                style={{ top: HEADER_HEIGHT + row * ROW_HEIGHT }}
              >
                <span class="gutter" aria-hidden>
                  {count(row + 1)}
                </span>
                {shown.map((column) => (
                  <div
                    key={column.index}
                    id={`cell-${row}-${column.index}`}
                    role="gridcell"
                    class={values[column.index] === null ? "null" : undefined}
                    aria-selected={row === active.row && column.index === active.column}
                    onClick={() => setActive({ row, column: column.index })}
                    onDblClick={() => setInspecting(true)}
                    {...cell(column)}
                  >
                    {valueText(values[column.index]).slice(0, MOST_CELL_CHARACTERS)}
                  </div>
                ))}
              </div>
            );
          })}
        </div>
      </div>
      {isInspecting && (
        <Dialog
          title={columns[active.column]?.name ?? ""}
          wide
          onClose={() => setInspecting(false)}
        >
          <Copyable label="value" text={activeText} />
        </Dialog>
      )}
    </>
  );
}
