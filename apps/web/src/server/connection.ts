import { Failure, fetchProps, type FailureKind, type Props } from "./api";

const RETRY_MS = 2000;

/** What is known of the server. It asks again by itself while the server is away or loading. */
export class Connection {
  props: Props = {};
  state: "connecting" | "ready" | FailureKind = "connecting";
  private timer = 0;
  private attempts = 0;

  constructor(private readonly onChange: () => void) {}

  get contextSize(): number | undefined {
    return this.props.default_generation_settings?.n_ctx;
  }

  async refresh(): Promise<Connection["state"]> {
    clearTimeout(this.timer);
    const attempt = ++this.attempts;
    const answer = await fetchProps().catch((error: unknown) =>
      error instanceof Failure ? error : new Failure("unreachable"),
    );
    const state = answer instanceof Failure ? answer.kind : "ready";
    if (attempt !== this.attempts) return state;
    this.state = state;
    if (!(answer instanceof Failure)) this.props = answer;
    else if (state !== "key") this.timer = setTimeout(() => void this.refresh(), RETRY_MS);
    this.onChange();
    return state;
  }
}
