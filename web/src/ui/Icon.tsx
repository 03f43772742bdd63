import logo from "../icon.svg";

const circle = (x: number, y: number, r: number) =>
  `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  alert: `${circle(12, 12, 9)}M12 7.5v5.5M12 16.5v.01`,
  chart: "M4 4v16h16M9 16v-5M13.5 16V7M18 16v-3",
  check: "M5 12.5l4.5 4.5L19 7.5",
  chevron: "M9.5 6.5L15 12l-5.5 5.5",
  clock: `${circle(12, 12, 9)}M12 7v5l3 2`,
  close: "M6 6l12 12M18 6L6 18",
  code: "M4 4h16v16H4zM8 9l3 3-3 3M13 15h3",
  copy: "M9 9h11v11H9zM15 5V4H4v11h1",
  database: "M4 6c0-4 16-4 16 0s-16 4-16 0v12c0 4 16 4 16 0V6M4 12c0 4 16 4 16 0",
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14",
  exit: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  flock: `${circle(12, 5, 2.5)}${circle(5, 19, 2)}${circle(12, 19, 2)}${circle(19, 19, 2)}M12 8v9M5 17v-4h14v4`,
  key: `${circle(8, 16, 4)}M11 13l9-9M16.5 7.5l3 3`,
  moon: "M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5z",
  people: `${circle(9, 8, 3.5)}M3 20c0-7 12-7 12 0M16 5c3.5 1 3.5 5 0 6M18 15c2 1 3 2.5 3 5`,
  play: "M7 5l12 7-12 7z",
  plus: "M12 5v14M5 12h14",
  refresh: "M20 5v5h-5M19.5 10A8 8 0 1 0 19 16",
  share: `${circle(6, 12, 2.5)}${circle(18, 5.5, 2.5)}${circle(18, 18.5, 2.5)}M8.5 10.5l7-3.5M8.5 13.5l7 3.5`,
  stop: "M6.5 6.5h11v11h-11z",
  sun: `${circle(12, 12, 4)}M12 2.5v2M12 19.5v2M2.5 12h2M19.5 12h2M5 5l1.5 1.5M17.5 17.5L19 19M5 19l1.5-1.5M17.5 6.5L19 5`,
  table: "M4 5h16v14H4zM4 10h16M10 10v9",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  upload: "M12 16V5M7.5 9L12 4.5 16.5 9M5 20h14",
  user: `${circle(12, 8, 4)}M5 20c0-7 14-7 14 0`,
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

export function Brand() {
  return (
    <div class="brand">
      <img src={logo} alt="" />
      <span>Brood</span>
    </div>
  );
}
