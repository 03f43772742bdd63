import { useCallback, useEffect, useRef, useState } from "preact/hooks";

export interface Loaded<T> {
  data?: T;
  error?: Error;
  reload: () => void;
}

interface Renewal {
  /** In milliseconds, while the page is seen. */
  interval?: number;
  version?: number;
}

/** Loads now, and afresh whenever `key` changes. A renewal shows the old data until it is done. */
export function useLoad<T>(load: () => Promise<T>, key = "", renewal: Renewal = {}): Loaded<T> {
  const { interval, version } = renewal;
  const [state, setState] = useState<{ key?: string; data?: T; error?: Error }>({});
  const [round, setRound] = useState(0);
  const latest = useLatest(load);
  useEffect(() => {
    let isWanted = true;
    let timer: number | undefined;
    async function refresh(isFirst: boolean) {
      if (isFirst || !document.hidden) {
        const outcome = await latest.current().then(
          (data) => ({ data }),
          (error: Error) => ({ error }),
        );
        if (isWanted) setState({ key, ...outcome });
      }
      if (isWanted && interval) timer = window.setTimeout(() => void refresh(false), interval);
    }
    void refresh(true);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [key, round, interval, version, latest]);
  const reload = useCallback(() => setRound((last) => last + 1), []);
  return state.key === key ? { ...state, reload } : { reload };
}

/** The value of the last render, for callbacks that outlive one. */
export function useLatest<T>(value: T) {
  const latest = useRef(value);
  latest.current = value;
  return latest;
}

/** State that this browser remembers. */
export function useStored<T>(key: string, initial: T) {
  const [value, setValue] = useState(
    () => (JSON.parse(localStorage.getItem(`brood.1.${key}`) ?? "null") as T | null) ?? initial,
  );
  useEffect(() => localStorage.setItem(`brood.1.${key}`, JSON.stringify(value)), [key, value]);
  return [value, setValue] as const;
}

export function useWindowEvent<E extends Event>(name: string, handle: (event: E) => void) {
  const latest = useLatest(handle);
  useEffect(() => {
    const listener = (event: Event) => latest.current(event as E);
    addEventListener(name, listener);
    return () => removeEventListener(name, listener);
  }, [name, latest]);
}

/** A ref for an element, and that element's size. */
export function useSize<E extends HTMLElement>() {
  const ref = useRef<E>(null);
  const [size, setSize] = useState({ width: 0, height: 0 });
  useEffect(() => {
    const element = ref.current;
    if (!element) return;
    const observer = new ResizeObserver(() =>
      setSize({ width: element.clientWidth, height: element.clientHeight }),
    );
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  return [ref, size] as const;
}

/** The URL's fragment, without its "#". */
export function useFragment(): string {
  const [fragment, setFragment] = useState(location.hash);
  useWindowEvent("hashchange", () => setFragment(location.hash));
  return fragment.slice(1);
}
