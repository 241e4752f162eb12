/* eslint-disable @typescript-eslint/require-await -- `async` turns a wrong argument into a rejection */
import * as check from "./checks";
import { LlamaContext } from "./context";
import { Control } from "./control";
import { describeDevices, hasGpu } from "./devices";
import { fileInfo } from "./facts";
import { setLogging } from "./log";
import { ModuleContext } from "./module-context";
import { native } from "./native";
import type { LibVariant, LlamaModelOptionsExtended } from "./options";
import type { BackendDeviceInfo, GGUFModelInfo } from "./results";
import { Session } from "./session";
import { readSettings } from "./settings";

export type * from "./options";
export type * from "./results";
export type { LlamaContext };
export { addNativeLogListener } from "./log";
export { LlamaParallelAPI } from "./parallel";

export interface Module {
  LlamaContext: typeof ModuleContext;
}

/** Both name the engine's version. */
export const BuildInfo = { number: native.version(), commit: native.version() };

/** `onProgress` gets whole percents. If it throws, the load stops and rejects with that error. */
export async function loadModel(
  options: LlamaModelOptionsExtended,
  onProgress?: (percent: number) => void,
): Promise<LlamaContext> {
  check.callback(onProgress, "onProgress");
  const settings = readSettings(options);
  const control = new Control();
  return control.run(settings.signal, async () => {
    const opened = await native.openModel(settings.path, settings.template, settings.tokenizerOnly);
    const session = new Session(settings, opened);
    try {
      if (!control.failed) await session.load(control, onProgress);
    } catch (error) {
      control.fail(error);
    }
    if (control.failed) await session.release();
    return new LlamaContext(session);
  });
}

/** The keys of a model's file, as texts. No weight is read. */
export function loadLlamaModelInfo(path: string): Promise<GGUFModelInfo> {
  return fileInfo(path);
}

export async function toggleNativeLog(enable: boolean): Promise<void> {
  setLogging(enable);
}

export async function isLibVariantAvailable(variant?: LibVariant): Promise<boolean> {
  return variant === "vulkan" ? hasGpu() : (variant ?? "default") === "default";
}

// There is one library, which has all the back ends.
export const getBackendDevicesInfo: (variant?: LibVariant) => Promise<BackendDeviceInfo[]> = async () =>
  describeDevices(await native.listDevices());
export const loadModule: (variant?: LibVariant) => Promise<Module> = async () => ({
  LlamaContext: ModuleContext,
});
export const initLlama = loadModule;
