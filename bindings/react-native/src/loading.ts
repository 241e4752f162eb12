// From llamarn's load parameters to the engine's.
import * as read from "./arguments";
import { onlyKnown } from "./further";
import type { AdapterFile, LoadOptions } from "./NativeSuri";

/** What each completion takes unless it has its own. */
export interface CompletionDefaults {
  seed?: number;
  n_keep?: number;
  grammar?: string;
}

export const USUAL_CONTEXT = 2048;

export const OWN_ROPE = {
  ropeBase: 0,
  ropeFactor: 0,
  yarnExtrapolation: 0,
  yarnAttention: 0,
  yarnBetaFast: 0,
  yarnBetaSlow: 0,
};

export const NO_WEIGHTS: Omit<LoadOptions, "path"> = {
  chatTemplate: "",
  tokenizerOnly: false,
  weights: false,
  plans: false,
  gpuLayers: 0,
  devices: "",
  context: 0,
  stepTokens: 0,
  threads: 0,
  ...OWN_ROPE,
  noMmap: false,
  lock: false,
  adapters: [],
  projector: "",
  imageMinTokens: 0,
  imageMaxTokens: 0,
  speculation: "",
  draftModel: "",
  draftMax: 0,
  draftMin: 0,
  draftProbability: 0,
};

// None of these can change a result.
const WITHOUT_EFFECT = ["embedding", "use_jinja", "logits_all", "verbose", "flash_attn"];

/** The C API takes these as 32-bit floats, and one of them as its inverse. */
function real(least: number): (value: unknown, name: string) => number {
  return (value, name) => {
    const given = read.number(value, name);
    const isTiny = given > 0 && given < 1e-30;
    if (given < least || given > 1e30 || isTiny) throw new RangeError(`${name} is out of range: ${given}`);
    return given;
  };
}

type Take = <T>(name: string, reader: (value: unknown, name: string) => T) => T | undefined;

function ropeOptions(take: Take): Partial<LoadOptions> {
  const scale = take("rope_freq_scale", real(0));
  const extrapolation = take("yarn_ext_factor", real(-1)) ?? -1;
  // The engine refuses YaRN's settings without YaRN, but programs spell out the usual ones.
  const beta = (name: string, usual: number) => {
    const given = Math.max(take(name, real(-1)) ?? 0, 0);
    return given === usual && extrapolation <= 0 ? 0 : given;
  };
  return {
    ropeBase: take("rope_freq_base", real(0)) ?? 0,
    ropeFactor: scale ? 1 / scale : 0,
    // llama.cpp has 0 for none and -1 for the model's own. The C API has them the other way round.
    yarnExtrapolation: extrapolation === 0 ? -1 : Math.max(extrapolation, 0),
    yarnAttention: Math.max(take("yarn_attn_factor", real(-1)) ?? 0, 0),
    yarnBetaFast: beta("yarn_beta_fast", 32),
    yarnBetaSlow: beta("yarn_beta_slow", 1),
  };
}

function adapterFiles(isVector: boolean): (value: unknown, name: string) => AdapterFile[] {
  return (value, name) =>
    read.list(value, name).map((item, index) => {
      const place = `${name}[${index}]`;
      const file = read.object(item, place);
      const layer = (key: string) => (isVector ? read.count(0)(file[key] ?? 0, `${place}.${key}`) : 0);
      return {
        path: read.path(file.path, `${place}.path`),
        scale: read.number(file.scale ?? 1, `${place}.scale`),
        isVector,
        firstLayer: layer("layer_start"),
        lastLayer: layer("layer_end"),
      };
    });
}

function pathOrNone(value: unknown, name: string): string {
  return value === "" ? "" : read.path(value, name);
}

function draftOptions(take: Take): Partial<LoadOptions> {
  const sources = take("spec_type", read.cText) ?? "";
  const most = take("spec_draft_n_max", read.count(0));
  return {
    speculation: most === 0 ? "none" : sources,
    draftModel: take("model_draft", pathOrNone) ?? "",
    draftMax: most ?? 0,
    draftMin: take("spec_draft_n_min", read.count(0)) ?? 0,
    draftProbability: take("spec_draft_p_min", real(0)) ?? 0,
  };
}

/** Unless the app asks for a GPU, no driver is even started. */
function gpuOptions(take: Take): Partial<LoadOptions> {
  const names = (take("devices", read.list) ?? []).map((name, index) =>
    read.cText(name, `devices[${index}]`),
  );
  const gpuLayers = take("n_gpu_layers", read.count(-1)) ?? (names.length > 0 ? -1 : 0);
  return { gpuLayers, devices: gpuLayers === 0 ? "" : names.join() };
}

export function readLoadParams(given: unknown): { options: LoadOptions; defaults: CompletionDefaults } {
  const params = read.object(given, "params");
  const known = new Set(["model", ...WITHOUT_EFFECT]);
  const take: Take = (name, reader) => {
    known.add(name);
    return read.optional(params[name], name, reader);
  };

  if (params.lora) throw new TypeError("the parameter lora is not supported; use lora_adapters");
  const tokenizerOnly = take("vocab_only", read.flag) ?? false;
  const batch = (name: string) => take(name, read.count(1)) ?? 512;
  const options: LoadOptions = {
    ...NO_WEIGHTS,
    ...ropeOptions(take),
    ...draftOptions(take),
    ...gpuOptions(take),
    path: read.path(params.model, "model"),
    chatTemplate: take("chat_template", read.cText) ?? "",
    tokenizerOnly,
    weights: !tokenizerOnly,
    context: take("n_ctx", read.count(0)) ?? USUAL_CONTEXT,
    stepTokens: Math.min(batch("n_batch"), batch("n_ubatch")),
    threads: Math.max(take("n_threads", read.count(-1)) ?? 0, 0),
    noMmap: take("use_mmap", read.flag) === false,
    lock: take("use_mlock", read.flag) ?? false,
    adapters: [
      ...(take("lora_adapters", adapterFiles(false)) ?? []),
      ...(take("control_vectors", adapterFiles(true)) ?? []),
    ],
    projector: take("mmproj", pathOrNone) ?? "",
    imageMinTokens: Math.max(take("image_min_tokens", read.count(-1)) ?? 0, 0),
    imageMaxTokens: Math.max(take("image_max_tokens", read.count(-1)) ?? 0, 0),
  };
  const defaults = {
    seed: take("seed", read.seed),
    n_keep: take("n_keep", read.count(-1)),
    grammar: take("grammar", read.text),
  };

  onlyKnown(params, [...known]);
  return { options, defaults };
}
