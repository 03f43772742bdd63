import type { ComponentChildren, JSX } from "preact";
import { useId, useState } from "preact/hooks";
import { sentence } from "../format";
import { Icon, type IconName } from "./Icon";
import { toast } from "./Toasts";

interface ButtonProps {
  icon?: IconName;
  /** Names a button that shows only its icon. */
  label?: string;
  kind?: "primary" | "danger" | "quiet";
  disabled?: boolean;
  /** If this returns a promise, the button waits for it and reports its failure. */
  onClick: () => unknown;
  children?: ComponentChildren;
}

export function Button({ icon, label, kind, disabled, onClick, children }: ButtonProps) {
  const [isBusy, setBusy] = useState(false);
  function click() {
    const outcome = isBusy || onClick();
    if (!(outcome instanceof Promise)) return;
    setBusy(true);
    outcome
      .catch((error: Error) => toast(sentence(error.message), "alert"))
      .finally(() => setBusy(false));
  }
  return (
    <button
      type="button"
      class={`button ${kind ?? (children ? "" : "quiet")} ${children ? "" : "square"}`}
      aria-label={label}
      title={label}
      aria-busy={isBusy}
      disabled={disabled}
      onClick={click}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

export async function copy(text: string) {
  await navigator.clipboard.writeText(text);
  toast("Copied");
}

export function Copyable({ text, label }: { text: string; label: string }) {
  return (
    <div class="copyable">
      <code aria-label={label}>{text}</code>
      <Button icon="copy" label={`Copy ${label}`} onClick={() => copy(text)} />
    </div>
  );
}

type FieldProps = { label: string; hint?: string } & JSX.InputHTMLAttributes<HTMLInputElement>;

export function Field({ label, hint, ...input }: FieldProps) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <input
        id={id}
        aria-describedby={`${id}-hint`}
        autocomplete="off"
        spellcheck={false}
        {...input}
      />
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

interface SelectProps {
  label: string;
  /** Values, or their texts by value. */
  options: string[] | Record<string, string>;
  name?: string;
  /** In a form, where it starts. */
  initial?: string;
  value?: string;
  onChange?: (value: string) => void;
  /** The label is for screen readers only. */
  bare?: boolean;
}

export function Select({ label, options, name, initial, value, onChange, bare }: SelectProps) {
  const id = useId();
  const [chosen, setChosen] = useState(initial);
  const pairs = Array.isArray(options)
    ? options.map((each) => [each, each])
    : Object.entries(options);
  return (
    <div class={bare ? "field bare" : "field"}>
      <label for={id}>{label}</label>
      <select
        id={id}
        name={name}
        value={value ?? chosen ?? pairs[0]?.[0]}
        onChange={(event) => (onChange ?? setChosen)(event.currentTarget.value)}
      >
        {pairs.map(([option, text]) => (
          <option key={option} value={option}>
            {text}
          </option>
        ))}
      </select>
    </div>
  );
}

interface SegmentsProps<T> {
  label: string;
  options: readonly T[];
  value: T;
  onChange: (value: T) => void;
}

/** Radio buttons underneath, so the arrow keys work. */
export function Segments<T extends string>({ label, options, value, onChange }: SegmentsProps<T>) {
  const name = useId();
  return (
    <div class="segments" role="radiogroup" aria-label={label}>
      {options.map((option) => (
        <label key={option}>
          <input
            type="radio"
            name={name}
            checked={option === value}
            onChange={() => onChange(option)}
          />
          {option}
        </label>
      ))}
    </div>
  );
}
