import type { Range } from "./flights.js";

interface ChartOptions {
  name: string;
  title: string;
  labels: string[];
  onSelect: (range: Range | undefined) => void;
}

const compact = new Intl.NumberFormat("en-US", { notation: "compact" });

function add(parent: Element, tag: string, className: string, text = ""): HTMLElement {
  const element = Object.assign(document.createElement(tag), { className, textContent: text });
  return parent.appendChild(element);
}

/** Bars that are buttons. Press one, drag across several, or extend the selection with Shift. */
export class Chart {
  readonly #bars: { button: HTMLElement; count: HTMLElement }[];
  readonly #onSelect: ChartOptions["onSelect"];
  #range: Range | undefined;
  #anchor = 0;
  #isDragging = false;

  constructor(parent: Element, { name, title, labels, onSelect }: ChartOptions) {
    this.#onSelect = onSelect;
    const section = add(parent, "section", name);
    section.ariaLabel = add(section, "h2", "", title).textContent;
    const plot = add(section, "div", name === "airport" ? "rows" : "columns");
    this.#bars = labels.map((label, bar) => {
      const button = add(plot, "button", "bar");
      add(button, "span", "label", label);
      const count = add(add(button, "span", "track"), "span", "count");
      this.#listen(button, bar);
      return { button, count };
    });
    addEventListener("pointerup", () => (this.#isDragging = false));
    this.mark(undefined);
  }

  draw(counts: Map<number, number>): void {
    const tallest = Math.max(1, ...this.#bars.map((_, bar) => counts.get(bar) ?? 0));
    this.#bars.forEach(({ button, count }, bar) => {
      const flights = counts.get(bar) ?? 0;
      button.style.setProperty("--size", String(flights / tallest));
      count.textContent = compact.format(flights);
    });
  }

  mark(range: Range | undefined): void {
    this.#range = range;
    this.#bars.forEach(({ button }, bar) => {
      button.ariaPressed = String(range !== undefined && range[0] <= bar && bar <= range[1]);
    });
  }

  #listen(button: HTMLElement, bar: number): void {
    button.addEventListener("pointerdown", (event) => {
      this.#isDragging = true;
      this.#press(bar, event.shiftKey);
    });
    button.addEventListener("pointerenter", () => {
      if (this.#isDragging) this.#extend(bar);
    });
    button.addEventListener("click", (event) => {
      const isByKeyboard = event.detail === 0;
      if (isByKeyboard) this.#press(bar, event.shiftKey);
    });
  }

  #press(bar: number, isExtending: boolean): void {
    if (isExtending && this.#range) return this.#extend(bar);
    this.#anchor = bar;
    const isOnlyOne = this.#range?.every((end) => end === bar);
    this.#select(isOnlyOne ? undefined : [bar, bar]);
  }

  #extend(bar: number): void {
    this.#select([Math.min(this.#anchor, bar), Math.max(this.#anchor, bar)]);
  }

  #select(range: Range | undefined): void {
    this.mark(range);
    this.#onSelect(range);
  }
}
