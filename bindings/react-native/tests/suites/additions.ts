import type { LlamaCompletionParams, LlamaModel } from "../../src";
import {
  differ,
  LETTERS,
  LLAMA,
  load,
  matches,
  MODELS,
  ok,
  rejects,
  reply,
  same,
  say,
  suite,
  wrong,
} from "../harness";

const FIRST = `${MODELS}/../adapters/llama.gguf`;
const SECOND = `${MODELS}/../adapters/llama-second`;
const VISION = `${MODELS}/../vision`;

const letters = (model: LlamaModel, more: LlamaCompletionParams = {}) =>
  reply(model, { ...LETTERS, ...more });

function about(url: string): LlamaCompletionParams {
  const content = [
    { type: "image_url" as const, image_url: { url } },
    { type: "text" as const, text: "What?" },
  ];
  return { prompt: undefined, messages: [{ role: "user", content }] };
}

suite({
  async "adapters apply from the load, and a completion may choose others"() {
    const plain = await letters(await load());
    const second = await letters(await load({ lora_adapters: [{ path: `file://${SECOND}`, scale: 2 }] }));
    const model = await load({ lora_adapters: [{ path: FIRST }, { path: SECOND, scale: 0 }] });
    const [own, none, chosen] = await Promise.all([
      letters(model),
      letters(model, { lora: [] }),
      letters(model, { lora: [{ id: 1, scale: 2 }] }),
    ]);
    same([none, chosen], [plain, second]);
    same(new Set([own, none, chosen]).size, 3);
    await rejects(load({ lora_adapters: [{ path: `${MODELS}/../adapters/qwen3moe` }] }), Error, /qwen3moe/);
    await rejects(
      load({ lora_adapters: [{ path: FIRST, scale: wrong("1") }] }),
      TypeError,
      /lora_adapters.0..scale/,
    );
  },

  async "control vectors do so too"() {
    const model = await load({ control_vectors: [{ path: `${MODELS}/../adapters/control.gguf`, scale: 4 }] });
    const plain = await letters(await load());
    differ(await letters(model), plain);
    same(await letters(model, { control_vectors: [] }), plain);
  },

  async "pictures are read with mmproj, and only then"() {
    const folder = `${VISION}/smolvlm`;
    const model = await load({ model: folder, mmproj: folder, n_ctx: 1024 });
    const wide = await letters(model, about(`${VISION}/wide.png`));
    same(await letters(model, about(`file://${VISION}/wide.png`)), wide);
    differ(await letters(model, about(`${VISION}/tall.png`)), wide);
    const marked = await model.completion({
      ...LETTERS,
      prompt: "<__media__>",
      images: [`${VISION}/wide.png`],
    });
    ok(marked.success && marked.promptTokens > 12);
    matches((await model.completion(about(`${folder}/config.json`))).error, /not a PNG or JPEG/);
    matches((await (await load({ model: folder })).completion(about(`${VISION}/wide.png`))).error, /mmproj/);
  },

  async "drafts are counted, and change no reply"() {
    const forced = {
      prompt: "Once",
      temperature: 0,
      grammar: say("upon a time there was a very long reply"),
    };
    const model = await load();
    ok((await model.completion(forced)).timings.draft_n_accepted > 0);
    same((await model.completion({ ...forced, speculative: { n_max: 0 } })).timings.draft_n, 0);
    const without = await (await load({ spec_type: "none" })).completion(LETTERS);
    const drafting = await load({ model_draft: LLAMA, spec_type: "draft-simple", spec_draft_n_max: 3 });
    const drafted = await drafting.completion(LETTERS);
    same([drafted.text, without.timings.draft_n], [without.text, 0]);
    ok(drafted.timings.draft_n > 0);
  },
});
