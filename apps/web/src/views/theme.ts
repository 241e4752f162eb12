import { loadSettings } from "../storage/settings";

export function applyTheme(): void {
  const { theme } = loadSettings();
  const dark = theme === "dark" || (theme !== "light" && systemDarkness.matches);
  document.documentElement.dataset.theme = dark ? "dark" : "light";
}

const systemDarkness = matchMedia("(prefers-color-scheme: dark)");
systemDarkness.addEventListener("change", applyTheme);
