// Strokes on a grid of 20 by 20.
const PATHS = {
  check: "M4 10.5l4 4 8-9",
  close: "M5 5l10 10M15 5L5 15",
  copy: "M8.5 7h7L17 8.5v7L15.5 17h-7L7 15.5v-7zM13 4l-1-1H4.5L3 4.5V12l1 1",
  down: "M10 4v12M5 11l5 5 5-5",
  download: "M10 3v9M6.5 9l3.5 3.5L13.5 9M4 16.5h12",
  edit: "M3.5 16.5l1-4 9-9 3 3-9 9zM11.5 5.5l3 3",
  key: "M3 13.5a3.5 3.5 0 1 0 7 0 3.5 3.5 0 1 0-7 0M9 11l7.5-7.5M14.5 5.5L17 8M12 8l1.5 1.5",
  left: "M12 5l-5 5 5 5",
  picture: "M4.5 4h11L17 5.5v9L15.5 16h-11L3 14.5v-9zM3 13.5l4-4 4 4 2-2 4 3.5M12.5 7.5h.5",
  plus: "M10 4v12M4 10h12",
  regenerate: "M16 11a6 6 0 1 1-1.5-5L16 7.5M16 3.5v4h-4",
  right: "M8 5l5 5-5 5",
  sidebar: "M3 5.5h14M3 10h14M3 14.5h9",
  sliders: "M3 6h8M15 6h2M3 14h2M9 14h8M11 6a2 2 0 1 0 4 0 2 2 0 1 0-4 0M5 14a2 2 0 1 0 4 0 2 2 0 1 0-4 0",
  stop: "M6 6h8v8H6z",
  trash: "M3.5 5.5h13M8 3h4M5.5 5.5l.8 11.5h7.4l.8-11.5",
  up: "M10 16V4M5 9l5-5 5 5",
  upload: "M10 12.5v-9M6.5 6.5L10 3l3.5 3.5M4 16.5h12",
};

const SVG = "http://www.w3.org/2000/svg";

export type IconName = keyof typeof PATHS;

export function icon(name: IconName): SVGElement {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 20 20");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return svg;
}

/** Gives the buttons of index.html their icons, and a tooltip to those without text. */
export function addIcons(): void {
  for (const button of document.querySelectorAll<HTMLElement>("[data-icon]")) {
    button.prepend(icon(button.dataset.icon as IconName));
    button.title = button.getAttribute("aria-label") ?? "";
  }
}
