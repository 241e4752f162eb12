import * as read from "./arguments";
import { likeString } from "./both";
import type { ModelFacts } from "./engine";
import { modelFacts, planOf, Status, statusOf } from "./engine";
import { NO_WEIGHTS, OWN_ROPE, readLoadParams, USUAL_CONTEXT } from "./loading";
import { createModel } from "./model";
import type { Handle, LoadOptions } from "./NativeSuri";
import native from "./NativeSuri";
import { job } from "./tickets";
import type { LlamaModel, LlamaModelInfo, LlamaModelParams } from "./types";

export * from "./types";

declare const console: { warn(text: string): void };

const NOT_THE_GPUS_FAULT: unknown[] = [Status.argument, Status.format, Status.io];

function load(options: LoadOptions): Promise<Handle> {
  return job<Handle>((ticket) => native.load(ticket, options)).catch((error: unknown) => {
    // Phones let an app lock very little. As in llamarn, the model then loads all the same.
    if (options.lock) return load({ ...options, lock: false });
    if (options.gpuLayers === 0 || NOT_THE_GPUS_FAULT.includes(statusOf(error))) throw error;
    // So it does without the GPU.
    return load({ ...options, gpuLayers: 0, devices: "" }).then((model) => {
      console.warn(`suri: the model runs on the CPU, since the GPU failed: ${(error as Error).message}`);
      return model;
    });
  });
}

/** With the default context, as far as the model takes it. */
async function fittingGpuLayers(path: string, { trained_context }: ModelFacts): Promise<number> {
  const context = Math.min(trained_context ?? 0, USUAL_CONTEXT);
  const model = await load({ ...NO_WEIGHTS, path, plans: true, gpuLayers: -1, context });
  const { gpu_layers } = planOf(model);
  await job((ticket) => native.release(ticket, model));
  return gpu_layers;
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
    const path = read.path(modelPath, "modelPath");
    const facts = await factsOf(path);
    // A faulty driver must not hide the other facts.
    const layers = await fittingGpuLayers(path, facts).catch(() => 0);
    return {
      n_params: facts.parameters ?? 0,
      n_vocab: facts.vocabulary,
      n_context: facts.trained_context ?? 0,
      n_embd: facts.width ?? 0,
      description: facts.description ?? "",
      gpuSupported: layers > 0,
      optimalGpuLayers: layers,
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
