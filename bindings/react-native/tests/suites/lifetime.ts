import { initLlama } from "../../src";
import {
  ENDLESS,
  HELLO,
  LETTERS,
  LLAMA,
  load,
  ok,
  rejects,
  reply,
  running,
  same,
  suite,
  throws,
} from "../harness";
import { host, sleep } from "../host/host";

const SMALL = { model: LLAMA, n_threads: 1, n_ctx: 256 };

/** A worker ends a moment after it has answered. */
async function threadsFallTo(most: number, meanwhile = (): unknown => undefined): Promise<void> {
  for (let tries = 0; host.usage().threads > most; ++tries) {
    ok(tries < 2000, `${host.usage().threads} threads are at most ${most}`);
    meanwhile();
    await sleep(5);
  }
}

suite({
  async "concurrent completions each equal their solo run"() {
    const model = await load({ n_ctx: 2048 });
    const all = Array.from({ length: 20 }, (_, seed) => ({
      ...LETTERS,
      prompt: `Story ${seed}`,
      temperature: 1,
      seed,
    }));
    const together = await Promise.all(all.map((params) => reply(model, params)));
    const alone = await load();
    same(
      together,
      all.map((params) => alone.completionSync(params).text),
    );
    ok(new Set(together).size > 10);
  },

  async "they run side by side, and one stop ends them all"() {
    const model = await load({ n_ctx: 2048 });
    const started = await Promise.all([1, 2, 3].map((seed) => running(model, seed)));
    same(model.completionSync(LETTERS).completionTokens, 24);
    const stopped = model.stopCompletion();
    same([stopped.valueOf(), await (stopped as Promise<unknown>)], [true, true]);
    for (const { result } of started) ok((await result).success && (await result).completionTokens > 0);
    same((await reply(model, LETTERS)).length, 24);
  },

  async "a stop works before the start, and from a callback"() {
    const model = await load();
    const early = model.completion({ ...ENDLESS, messages: HELLO });
    void model.stopCompletion();
    same([(await early).success, (await early).choices?.[0]?.message.content], [true, ""]);
    let streamed = "";
    const stop = ({ token }: { token: string }) => {
      streamed += token;
      void model.stopCompletion();
    };
    const texts = [(await model.completion(ENDLESS, stop)).text, model.completionSync(ENDLESS, stop).text];
    same(streamed, texts.join(""));
  },

  async "timers run beside a callback that is slower than the model"() {
    const model = await load();
    let calls = 0;
    const result = model.completion(ENDLESS, () => {
      ++calls;
      for (const end = host.now() + 3; host.now() < end;);
    });
    for (let turn = 0; turn < 10; ++turn) await sleep(5);
    ok(calls < 50, `${calls} calls are a few for each timer`);
    await model.stopCompletion();
    ok((await result).success);
  },

  async "a throwing callback ends its own completion alone"() {
    const model = await load({ n_ctx: 2048 });
    let calls = 0;
    const fail = () => {
      ++calls;
      throw Object.assign(new RangeError("mine"), { status: 1 });
    };
    const other = reply(model, LETTERS);
    await rejects(model.completion(ENDLESS, fail), RangeError, /mine/);
    throws(() => model.completionSync(ENDLESS, fail), RangeError, /mine/);
    same([await other, calls], [await reply(model, LETTERS), 2]);
  },

  async "a release ends the calls under way, may be repeated, and bars later calls"() {
    const model = await load();
    const { result } = await running(model);
    const queued = Array.from({ length: 20 }, () => model.completion(ENDLESS));
    same(await Promise.all([model.release(), model.release()]), [true, true]);
    for (const each of await Promise.all([result, ...queued])) ok(each.success);
    await model.release();
    await model.stopCompletion();
    for (const call of [
      () => model.completion(LETTERS),
      () => model.saveSession("a"),
      () => model.loadSession("a"),
      () => model.detectTemplate(HELLO),
    ]) {
      await rejects(call(), Error, /released/);
    }
    throws(() => model.completionSync(LETTERS), Error, /released/);
    throws(() => model.tokenize({ content: "a" }), Error, /released/);
    throws(() => model.detokenize({ tokens: [3] }), Error, /released/);
    throws(() => model.embedding({ input: "a" }), Error, /released/);
  },

  async "a callback may release the model"() {
    const [model, other] = [await load(), await load()];
    ok((await model.completion(ENDLESS, () => void model.release())).success);
    ok(other.completionSync(ENDLESS, () => void other.release()).success);
  },

  async "200 rounds of load and release leak nothing"() {
    const rounds = async (count: number) => {
      for (let round = 0; round < count; ++round) {
        const model = await initLlama(SMALL);
        await model.completion({ prompt: "a", n_predict: 2 }, () => undefined);
        await model.embedding({ input: "a" });
        const { result } = await running(model);
        await Promise.all([model.release(), result]);
      }
    };
    await rounds(30);
    await sleep(20);
    const before = host.usage();
    await rounds(200);
    // JavaScriptCore starts and ends a few threads of its own.
    await threadsFallTo(before.threads + 3);
    same(host.usage().descriptors, before.descriptors);
    same(
      (globalThis as { __suriNotify?: { listeners: Map<number, unknown> } }).__suriNotify?.listeners.size,
      0,
    );
    const growth = host.usage().resident - before.resident;
    // JavaScriptCore lets some megabytes of garbage pile up before it collects.
    ok(growth < 12e6, `that ${growth} bytes are few`);
  },

  async "a model that nothing refers to is collected"() {
    const before = host.usage().threads;
    for (let round = 0; round < 20; ++round) await initLlama(SMALL);
    // JavaScriptCore finalizes a host object when it needs the room for another, such as a module's function.
    const litter = () =>
      Array.from({ length: 500 }, () => [host.modules.Suri?.load, new Array<number>(1000).fill(0)]);
    await threadsFallTo(before + 8, litter);
  },
});
