import { log } from "./log";
import { native, type ProjectorSettings, type PromptFacts } from "./native";
import { MARKER } from "./pictures";
import type { Engine } from "./session";

const ONE_PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==";

/**
 * SmolVLM enlarges every picture, to over 1,000 tokens, which llama.node does not do. Its programs have contexts
 * of 512, in which no picture would fit. Such an encoder gets half of the context.
 */
async function fitToContext({ handle, plan }: Engine, path: string, onCpu: boolean): Promise<void> {
  const probe = await native.describePrompt(handle, JSON.stringify({ prompt: MARKER, images: [ONE_PIXEL] }));
  const needed = (JSON.parse(probe) as PromptFacts).tokens.length;
  if (needed < plan.max_length) return;
  const most = Math.ceil(plan.max_length / 2);
  await native.setProjector(handle, path, { least: 0, most, onCpu });
  log("warn", `a picture takes ${needed} tokens, more than n_ctx, so image_max_tokens is set to ${most}`);
}

export async function loadProjector(
  engine: Engine,
  path: string,
  settings: ProjectorSettings,
): Promise<void> {
  await native.setProjector(engine.handle, path, settings);
  if (settings.least > 0 || settings.most > 0) return;
  // An encoder of one size refuses the limit, and stays as it is.
  await fitToContext(engine, path, settings.onCpu).catch((error: unknown) =>
    log("warn", (error as Error).message),
  );
}
