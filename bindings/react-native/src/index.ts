import * as read from "./arguments";
import { likeString } from "./both";
import type { ModelFacts } from "./engine";
import { modelFacts } from "./engine";
import { NO_WEIGHTS, OWN_ROPE, readLoadParams } from "./loading";
import { createModel } from "./model";
import type { Handle, LoadOptions } from "./NativeSuri";
import native from "./NativeSuri";
import { job } from "./tickets";
import type { LlamaModel, LlamaModelInfo, LlamaModelParams } from "./types";

export * from "./types";

function load(options: LoadOptions): Promise<Handle> {
  return job<Handle>((ticket) => native.load(ticket, options)).catch((error: unknown) => {
    // Phones let an app lock very little. As in llamarn, the model then loads all the same.
    if (options.lock) return load({ ...options, lock: false });
    throw error;
  });
}

async function factsOf(path: string): Promise<ModelFacts> {
  const model = await load({ ...NO_WEIGHTS, path });
  const facts = modelFacts(model);
  await job((ticket) => native.release(ticket, model));
  return facts;
}

/** Apps share their parameters between models. Rope settings cannot change one that has no rope. */
async function withoutUnusedRope(options: LoadOptions): Promise<LoadOptions> {
  const setsRope = Object.keys(OWN_ROPE).some((name) => options[name as keyof typeof OWN_ROPE] !== 0);
  const isUnused = setsRope && options.weights && (await factsOf(options.path)).rope?.style === "none";
  return isUnused ? { ...options, ...OWN_ROPE } : options;
}

/** Loads a model. A rejection is an Error that can also be used like its message. */
export async function initLlama(params: LlamaModelParams): Promise<LlamaModel> {
  try {
    const { options, defaults } = readLoadParams(params);
    return createModel(await load(await withoutUnusedRope(options)), options.weights, defaults);
  } catch (error) {
    throw likeString(error);
  }
}

/** Describes a model without reading its weights. */
export async function loadLlamaModelInfo(modelPath: string): Promise<LlamaModelInfo> {
  try {
    const facts = await factsOf(read.path(modelPath, "modelPath"));
    return {
      n_params: facts.parameters ?? 0,
      n_vocab: facts.vocabulary,
      n_context: facts.trained_context ?? 0,
      n_embd: facts.width ?? 0,
      description: facts.description ?? "",
      gpuSupported: false,
      optimalGpuLayers: 0,
      quant_type: facts.weight_type ?? "Unknown",
      architecture: facts.architecture ?? "Unknown",
    };
  } catch (error) {
    throw likeString(error);
  }
}

export function multiply(a: number, b: number): number {
  if (typeof a !== "number" || typeof b !== "number") throw new TypeError("a and b must be numbers");
  return a * b;
}
