import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Button } from "./controls";
import { Problem } from "./layout";

interface DialogProps {
  title: string;
  wide?: boolean;
  onClose: () => void;
  children: ComponentChildren;
}

export function Dialog({ title, wide, onClose, children }: DialogProps) {
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    return () => dialog?.close(); // which gives the focus back
  }, []);
  return (
    <dialog ref={ref} class={wide ? "wide" : ""} aria-label={title} onCancel={onClose}>
      <h2>{title}</h2>
      {children}
      <div class="dismiss">
        <Button icon="close" label="Close" onClick={onClose} />
      </div>
    </dialog>
  );
}

type NoticeProps = Omit<DialogProps, "wide"> & { action?: string; onAction?: () => void };

/** A dialog with something to read or copy, and one button. */
export function Notice({ action = "Done", onAction, children, ...dialog }: NoticeProps) {
  return (
    <Dialog wide {...dialog}>
      <div class="stack">
        {children}
        <footer>
          <Button kind="primary" onClick={onAction ?? dialog.onClose}>
            {action}
          </Button>
        </footer>
      </div>
    </Dialog>
  );
}

/** A form's named fields. Those left empty are missing, as the API wants them. */
export type Fields = Partial<Record<string, string>>;

interface FormProps {
  action: string;
  danger?: boolean;
  inline?: boolean;
  onSubmit: (fields: Fields) => Promise<unknown>;
  onCancel?: () => void;
  children: ComponentChildren;
}

export function Form({ action, danger, inline, onSubmit, onCancel, children }: FormProps) {
  const [state, setState] = useState<{ isBusy?: boolean; error?: Error }>({});
  function submit(event: SubmitEvent & { currentTarget: HTMLFormElement }) {
    event.preventDefault();
    if (state.isBusy) return;
    const entries = [...new FormData(event.currentTarget)].filter(([, value]) => value !== "");
    setState({ isBusy: true });
    onSubmit(Object.fromEntries(entries) as Fields).then(
      () => setState({}),
      (error: Error) => setState({ error }),
    );
  }
  return (
    <form class={inline ? "inline" : "stack"} onSubmit={submit}>
      {children}
      {state.error && <Problem error={state.error} />}
      <footer>
        {onCancel && <Button onClick={onCancel}>Cancel</Button>}
        <button class={`button ${danger ? "danger" : "primary"}`} aria-busy={state.isBusy}>
          {action}
        </button>
      </footer>
    </form>
  );
}

type AskProps = Omit<FormProps, "onCancel"> & {
  title: string;
  wide?: boolean;
  onClose: () => void;
};

/** A form in a dialog, which closes once the form has succeeded. */
export function Ask({ title, wide, onClose, onSubmit, ...form }: AskProps) {
  return (
    <Dialog title={title} wide={wide} onClose={onClose}>
      <Form {...form} onCancel={onClose} onSubmit={(fields) => onSubmit(fields).then(onClose)} />
    </Dialog>
  );
}

/** A page's one dialog. `onClosed` follows it, typically to load the page again. */
export function useDialog(onClosed?: () => void) {
  const [dialog, show] = useState<ComponentChildren>();
  function close() {
    show(undefined);
    onClosed?.();
  }
  function confirm(title: string, action: string, text: string, act: () => Promise<unknown>) {
    show(
      <Ask title={title} action={action} danger onSubmit={act} onClose={close}>
        <p>{text}</p>
      </Ask>,
    );
  }
  return { dialog, show, close, confirm };
}
