import { useEffect, useRef, useState } from "preact/hooks";
import { useWindowEvent } from "../hooks";
import { Icon } from "./Icon";

interface Toast {
  text: string;
  icon: "check" | "alert";
}

const TOAST = "brood:toast";

export function toast(text: string, icon: Toast["icon"] = "check") {
  dispatchEvent(new CustomEvent<Toast>(TOAST, { detail: { text, icon } }));
}

/** Shows the last toast. As a popover, it lies above an open dialog. */
export function Toasts() {
  const [shown, setShown] = useState<Toast>();
  const popover = useRef<HTMLDivElement>(null);
  useWindowEvent<CustomEvent<Toast>>(TOAST, (event) => setShown(event.detail));
  useEffect(() => {
    if (!shown) return;
    popover.current?.showPopover();
    const timer = setTimeout(() => setShown(undefined), shown.icon === "alert" ? 8000 : 3000);
    return () => clearTimeout(timer);
  }, [shown]);
  return (
    <div role="status">
      {shown && (
        <div class="toast" popover="manual" ref={popover}>
          <Icon name={shown.icon} />
          {shown.text}
        </div>
      )}
    </div>
  );
}
