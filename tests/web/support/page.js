// Opens the page for a test, and has the steps that many tests take.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { launchChromium } from "./chromium.js";
import { startPuppet } from "./puppet.js";
import { startSuri, TINY_MODEL } from "./suri.js";

const PATIENCE_MS = 15_000;

const suri = await startSuri(TINY_MODEL);
const browser = await launchChromium();
after(() => Promise.all([browser.close(), suri.stop()]));

/**
 * Opens `url`, or else a puppet with `props`, in a new profile whose localStorage holds `stored`. The test fails on an
 * uncaught error, a breach of the content security policy, or a request to any other place.
 */
export async function openPage(t, { url, stored = {}, props, ...options } = {}) {
  const puppet = url ? undefined : await startPuppet(suri.url, props);
  const home = url ?? puppet.url;
  const localStorage = Object.entries(stored).map(([name, value]) => ({ name, value }));
  const context = await browser.newContext({
    viewport: { width: 900, height: 600 },
    reducedMotion: "reduce",
    permissions: ["clipboard-read", "clipboard-write"],
    ...(localStorage.length > 0 && {
      storageState: { cookies: [], origins: [{ origin: new URL(home).origin, localStorage }] },
    }),
    ...options,
  });
  context.setDefaultTimeout(PATIENCE_MS);
  const faults = [];
  context.on("weberror", (error) => faults.push(error.error().stack));
  context.on("console", (line) => /Content.Security.Policy/.test(line.text()) && faults.push(line.text()));
  context.on("request", (request) => request.url().startsWith(home) || faults.push(request.url()));
  t.after(async () => {
    await context.close();
    puppet?.stop();
    assert.deepEqual(faults, []);
  });
  const page = await context.newPage();
  await page.goto(home);

  /** Sends a message and resolves to the reply, for the test to write. */
  async function ask(text, tab = page) {
    await send(tab, text);
    return puppet.nextReply();
  }

  /** One whole turn. Resolves to the request. */
  async function exchange(question, answer, tab = page) {
    const reply = await ask(question, tab);
    reply.say(answer);
    reply.finish();
    await idle(tab);
    return reply.body;
  }

  return { page, context, puppet, ask, exchange };
}

export function button(within, name) {
  return within.getByRole("button", { name, exact: true });
}

export async function send(page, text) {
  await page.fill("#prompt", text);
  await page.keyboard.press("Control+Enter");
}

export function idle(page) {
  return eventually(() => page.isHidden("#stop"), true);
}

export function shownMessages(page) {
  return page.locator(".bubble, .answer").allTextContents();
}

export function storedItems(page) {
  return page.evaluate(() => ({ ...localStorage }));
}

export async function exported(page) {
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Export").click()]);
  return readFileSync(await download.path());
}

export function clipboard(page) {
  return page.evaluate(() => navigator.clipboard.readText());
}

/** Asserts that `read` comes to give a value that equals, or matches, `expected`. */
export async function eventually(read, expected) {
  const check = expected instanceof RegExp ? assert.match : assert.deepEqual;
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(20)) {
    try {
      return check(await read(), expected);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}
