import type { Props } from "../server/api";
import { changeSettings, loadSettings, type Settings } from "../storage/settings";
import { runDialog } from "./dialog";
import { byId, element } from "./dom";
import { showOutcome } from "./notices";
import { applyTheme } from "./theme";

interface Field {
  name: string;
  label: string;
  limits: Record<string, string>;
  /** What -1 means as the server's value. */
  minusOne?: string;
}

const FIELDS: Field[] = [
  { name: "temperature", label: "Temperature", limits: { min: "0", step: "any" } },
  { name: "top_k", label: "Top k", limits: { min: "0", max: "2147483647" } },
  { name: "top_p", label: "Top p", limits: { min: "0", max: "1", step: "any" } },
  { name: "min_p", label: "Min p", limits: { min: "0", max: "1", step: "any" } },
  { name: "repeat_penalty", label: "Repeat penalty", limits: { min: "0.01", step: "any" } },
  { name: "presence_penalty", label: "Presence penalty", limits: { min: "-2", max: "2", step: "any" } },
  { name: "frequency_penalty", label: "Frequency penalty", limits: { min: "-2", max: "2", step: "any" } },
  { name: "max_tokens", label: "Max tokens", limits: { min: "1", max: "2147483647" }, minusOne: "no limit" },
  { name: "seed", label: "Seed", limits: { min: "-1", max: "4294967295" }, minusOne: "random" },
];

const NOT_SAVED = {
  saved: "",
  full: "The browser's storage is full or blocked, so these settings last only until this tab closes.",
  unreadable:
    "The stored settings are damaged or from a newer suri, and were left as they are. " +
    "Your changes last only until this tab closes.",
};

function placeholder(field: Field, value: unknown): string {
  if (typeof value !== "number") return "";
  if (field.minusOne && (value === -1 || value === 2 ** 32 - 1)) return field.minusOne;
  // The server keeps 32-bit floats, in which 0.8 is 0.800000011920929.
  return String(Number.isInteger(value) ? value : Number(value.toPrecision(6)));
}

function showSampling(sampling: Settings["sampling"], props: Props): HTMLInputElement[] {
  const grid = byId("sampling", HTMLElement);
  grid.replaceChildren();
  return FIELDS.map((field) => {
    const input = element("input", {
      type: "number",
      name: field.name,
      value: String(sampling[field.name] ?? ""),
      placeholder: placeholder(field, props.default_generation_settings?.params?.[field.name]),
      ...field.limits,
    });
    grid.append(element("label", {}, field.label, input));
    return input;
  });
}

export async function editSettings(props: Props): Promise<void> {
  const before = loadSettings();
  const systemPrompt = byId("system-prompt", HTMLTextAreaElement);
  const theme = byId("theme", HTMLSelectElement);
  const inputs = showSampling(before.sampling, props);
  systemPrompt.value = before.systemPrompt;
  theme.value = before.theme;
  byId("reset-sampling", HTMLElement).onclick = () => {
    for (const input of inputs) input.value = "";
  };
  if (!(await runDialog("settings"))) return;

  const filled = inputs.filter((input) => input.value !== "");
  const sampling = Object.fromEntries(filled.map((input) => [input.name, input.valueAsNumber]));
  const changes: Partial<Settings> = {};
  if (systemPrompt.value !== before.systemPrompt) changes.systemPrompt = systemPrompt.value;
  if (theme.value !== before.theme) changes.theme = theme.value;
  if (FIELDS.some(({ name }) => sampling[name] !== before.sampling[name])) changes.sampling = sampling;
  showOutcome("settings", NOT_SAVED[changeSettings(changes)]);
  applyTheme();
}
