// The lifetime of a model and its engine.
import { Adapters } from "./adapters";
import { Changeable } from "./changeable";
import { failure } from "./checks";
import { Control, ignore } from "./control";
import { chooseDevices } from "./devices";
import type {
  AdapterFile,
  EngineHandle,
  FileFacts,
  ModelFacts,
  ModelHandle,
  OpenedModel,
  Plan,
} from "./native";
import { native } from "./native";
import type { Settings } from "./settings";

export interface Engine {
  handle: EngineHandle;
  plan: Plan;
  adapters: Adapters;
}

interface Handles {
  model: ModelHandle;
  engine?: Engine;
}

async function free({ model, engine }: Handles): Promise<void> {
  if (engine) {
    await engine.adapters.release();
    await native.closeEngine(engine.handle);
    await native.release(engine.handle);
  }
  await native.release(model);
}

// It holds the handles, so that the garbage collector never frees an engine on this thread.
const forgotten = new FinalizationRegistry<Handles>((handles) => void free(handles));

// An exit waits for libuv's pool, and so would wait for a whole load.
const loads = new Set<Control>();
process.on("exit", () => loads.forEach((load) => load.stop()));

export const released = () => failure("CLOSED", "the context was released");

export class Session {
  readonly facts: ModelFacts;
  readonly file: FileFacts;
  readonly loras: Changeable<AdapterFile[]>;
  readonly vision = new Changeable(false);
  readonly #handles: Handles;
  readonly #unsubmitted = new Set<Promise<void>>();
  readonly #calls = new Map<Promise<unknown>, Control>();
  #loading: Promise<void> = Promise.resolve();
  #turn: Promise<void> = Promise.resolve();
  #releasing: Promise<void> | undefined;

  constructor(
    readonly settings: Settings,
    opened: OpenedModel,
  ) {
    this.facts = JSON.parse(opened.facts) as ModelFacts;
    this.file = JSON.parse(opened.file) as FileFacts;
    this.loras = new Changeable(settings.tokenizerOnly ? [] : settings.loras);
    this.#handles = { model: opened.model };
    forgotten.register(this, this.#handles, this);
  }

  /** Valid inside `call`, and until the release. */
  get model(): ModelHandle {
    return this.#handles.model;
  }

  /** Those that hold a part of the model, once it is loaded. */
  get gpus(): string[] {
    return this.#handles.engine?.plan.gpus.map(({ name }) => name) ?? [];
  }

  checkOpen(): void {
    if (this.#releasing) throw released();
  }

  /** Loads the weights. Calls that need them wait for that. */
  load(control: Control, onProgress?: (percent: number) => void): Promise<void> {
    let reported = -1;
    const report = (done: number) => {
      const percent = Math.floor(done * 100);
      if (percent <= reported || control.stopped) return;
      reported = percent;
      try {
        onProgress?.(percent);
      } catch (error) {
        control.fail(error);
      }
    };
    this.#loading = this.call(control, async () => {
      if (!this.settings.tokenizerOnly) await this.#createEngine(control, report);
      report(1);
    });
    return this.#loading;
  }

  async #createEngine(control: Control, report: (done: number) => void): Promise<void> {
    const progress = native.openChannel(report);
    control.onStop(() => native.closeChannel(progress));
    loads.add(control);
    try {
      // Programs share their options between models. Rope settings cannot change one that has no rope.
      const unused = this.facts.rope?.style === "none" && { ropeBase: 0, ropeFactor: 0 };
      const settings = {
        ...this.settings.engine,
        ...unused,
        devices: await chooseDevices(this.settings.devices),
      };
      const handle = await native.createEngine(this.model, settings, progress);
      const plan = JSON.parse(native.engineInfo(handle)) as Plan;
      const adapters = new Adapters(handle);
      this.#handles.engine = { handle, plan, adapters };
      this.vision.settled = plan.vision;
      await adapters.addVectors(this.settings.vectors);
      await adapters.replaceLoras(this.settings.loras);
    } finally {
      loads.delete(control);
      native.closeChannel(progress);
    }
  }

  /** A release stops the work through its control, and waits for it. */
  async call<T>(control: Control, work: () => Promise<T>): Promise<T> {
    this.checkOpen();
    const running = work();
    this.#calls.set(running, control);
    try {
      return await running;
    } finally {
      this.#calls.delete(running);
    }
  }

  /** Later changes of the engine wait until the work has ended, or has called `submitted`. */
  withEngine<T>(control: Control, work: (engine: Engine, submitted: () => void) => Promise<T>): Promise<T> {
    return this.call(control, async () => {
      let submitted = ignore;
      const waiting = new Promise<void>((resolve) => (submitted = resolve));
      this.#unsubmitted.add(waiting);
      try {
        await Promise.all([this.#loading, this.#turn]);
        const { engine } = this.#handles;
        if (!engine) throw failure("UNSUPPORTED", "vocab_only: the model was loaded without its weights");
        return await work(engine, submitted);
      } finally {
        submitted();
        this.#unsubmitted.delete(waiting);
      }
    });
  }

  /** Earlier calls keep the old value, and later ones get the new. */
  change<T>(setting: Changeable<T>, value: T, work: (engine: Engine) => Promise<void>): Promise<true> {
    this.checkOpen();
    const earlier = Promise.all(this.#unsubmitted);
    return setting.change(value, (record) =>
      this.inTurn((engine) => record(earlier.then(() => work(engine)))),
    );
  }

  /** For work on the engine, which later calls must see even if nobody awaits it. */
  inTurn(work: (engine: Engine) => Promise<void>): Promise<void> {
    const done = this.withEngine(new Control(), work);
    this.#turn = done.catch(ignore);
    return done;
  }

  release(): Promise<void> {
    this.#releasing ??= (async () => {
      forgotten.unregister(this);
      for (const control of this.#calls.values()) control.stop();
      await Promise.allSettled(this.#calls.keys());
      await free(this.#handles);
    })();
    return this.#releasing;
  }
}
