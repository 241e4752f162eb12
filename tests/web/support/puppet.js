// Stands in front of suri, under a path prefix, and leaves each reply to the test. That gives what a tiny
// random model cannot: any text, at any pace, and failures on cue.
import { EventEmitter, once } from "node:events";
import { createServer, request as forward } from "node:http";
import { json } from "node:stream/consumers";

const PREFIX = "/some/prefix";

class Reply {
  constructor(body, response) {
    this.body = body;
    this.response = response;
    this.closed = once(response, "close");
  }

  write(bytes) {
    if (!this.response.headersSent) this.response.writeHead(200, { "Content-Type": "text/event-stream" });
    this.response.write(bytes);
  }

  event(data) {
    this.write(`data: ${JSON.stringify(data)}\n\n`);
  }

  say(content) {
    this.event({ choices: [{ delta: { content } }] });
  }

  think(text) {
    this.event({ choices: [{ delta: { reasoning_content: text } }] });
  }

  finish(reason = "stop") {
    this.event({ choices: [{ delta: {}, finish_reason: reason }] });
    this.response.end("data: [DONE]\n\n");
  }

  refuse(code, type, message) {
    this.response.writeHead(code).end(JSON.stringify({ error: { code, type, message } }));
  }
}

/** `props`, if given, is the answer to /props. */
export async function startPuppet(suriUrl, props) {
  const waiting = [];
  const arrivals = new EventEmitter();
  const server = createServer(async (request, response) => {
    if (!request.url.startsWith(`${PREFIX}/`)) return response.writeHead(404).end();
    const path = request.url.slice(PREFIX.length + 1);
    if (path === "props" && props) return response.end(JSON.stringify(props));
    if (path === "v1/chat/completions") {
      waiting.push(new Reply(await json(request), response));
      return arrivals.emit("request");
    }
    const passOn = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    forward(suriUrl + path, passOn)
      .on("error", () => response.destroy())
      .end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}${PREFIX}/`,
    async nextReply() {
      if (waiting.length === 0) await once(arrivals, "request", { signal: AbortSignal.timeout(10_000) });
      return waiting.shift();
    },
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}
