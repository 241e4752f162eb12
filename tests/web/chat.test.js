import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { button, eventually, idle, openPage, shownMessages } from "./support/page.js";

const contents = (request) => request.messages.map((message) => message.content);

test("a reply streams: progress, folded reasoning, text, figures", async (t) => {
  const { page, ask } = await openPage(t);
  const reply = await ask("Why?");
  reply.write(": ping\n\n");
  reply.event({ choices: [], prompt_progress: { total: 300, cache: 100, processed: 150 } });
  await eventually(() => page.textContent(".note"), "Reading the prompt: 25%");
  reply.think("Let me *see*");
  await page.click("summary");
  await eventually(() => page.innerText(".reasoning"), /^Thinking\s+Let me see$/);
  await page.click("summary");

  // The network may cut an event anywhere, even inside a character.
  const bytes = Buffer.from('data: {"choices":[{"delta":{"content":"Voilà 🦙"}}]}\r\n\r\n');
  for (const part of [bytes.subarray(0, -11), bytes.subarray(-11, -1), bytes.subarray(-1)]) {
    reply.write(part);
    await sleep(30);
  }
  await eventually(() => page.textContent(".answer"), "Voilà 🦙");
  reply.event({ timings: { cache_n: 100, prompt_n: 200, predicted_n: 7, predicted_per_second: 12.34 } });
  await eventually(
    () => page.textContent(".stats"),
    "12.3 tokens/s · 7 tokens · 100 of 300 prompt tokens cached",
  );
  assert.equal(await page.textContent("#announcer"), "");
  reply.finish("length");
  await idle(page);
  assert.equal((await page.innerText(".reasoning")).trim(), "Reasoning");
  assert.equal(await page.textContent("#announcer"), "Voilà 🦙");
  assert.match(await page.textContent(".note"), /The reply was cut/);
});

test("stop closes the connection and keeps what came", async (t) => {
  const { page, ask, puppet } = await openPage(t);
  const silent = await ask("Count");
  await page.keyboard.press("Escape");
  await silent.closed;
  await button(page, "Get a reply").click();
  const reply = await puppet.nextReply();
  reply.say("One, two");
  await page.getByText("One, two").waitFor();
  await button(page, "Stop").click();
  await reply.closed;
  await page.reload();
  assert.deepEqual(await shownMessages(page), ["Count", "One, two"]);
  assert.equal(await page.textContent(".note"), "Stopped.");
});

test("edit and regenerate add versions and keep the old ones", async (t) => {
  const { page, puppet, exchange } = await openPage(t);
  const answer = async (text) => {
    const reply = await puppet.nextReply();
    reply.say(text);
    reply.finish();
    await idle(page);
    return contents(reply.body);
  };
  await exchange("Q1", "A1");
  await exchange("Q2", "A2");
  await button(page, "Regenerate").last().click();
  assert.deepEqual(await answer("A2 again"), ["Q1", "A1", "Q2"]);
  await button(page, "Edit").first().click();
  await page.keyboard.type(" edited\n");
  assert.deepEqual(await answer("B1"), ["Q1 edited"]);
  assert.deepEqual(await shownMessages(page), ["Q1 edited", "B1"]);

  await button(page, "Previous version").click();
  assert.deepEqual(await shownMessages(page), ["Q1", "A1", "Q2", "A2 again"]);
  await button(page, "Previous version").last().click();
  assert.deepEqual(contents(await exchange("Q3", "A3")), ["Q1", "A1", "Q2", "A2", "Q3"]);
});

test("each failure is explained and can be retried", async (t) => {
  const { page, ask, puppet } = await openPage(t);
  const retryAfter = async (pattern) => {
    await eventually(() => page.textContent(".failure"), pattern);
    await button(page, "Retry").click();
    const reply = await puppet.nextReply();
    assert.deepEqual(contents(reply.body), ["Hi"]);
    return reply;
  };
  (await ask("Hi")).refuse(503, "unavailable_error", "Loading model");
  (await retryAfter(/not ready/)).response.writeHead(502).end("<h1>Bad gateway</h1>");
  (await retryAfter(/HTTP status 502/)).event({ error: { code: 500, message: "<b>out of memory</b>" } });
  const half = await retryAfter(/<b>out of memory<\/b>/);
  half.say("Half a");
  await page.getByText("Half a").waitFor();
  half.response.destroy();
  await idle(page);
  assert.deepEqual(await shownMessages(page), ["Hi", "Half a"]);
  (await retryAfter(/connection broke/)).refuse(500, "server_error", "again");
  await idle(page);
  assert.deepEqual(await shownMessages(page), ["Hi", "Half a"]);
});

test("a message that got no reply is joined to the next, so that roles alternate", async (t) => {
  const { page, ask } = await openPage(t);
  (await ask("One")).refuse(500, "server_error", "no");
  await idle(page);
  assert.deepEqual((await ask("Two")).body.messages, [{ role: "user", content: "One\n\nTwo" }]);
});

test("a request holds only the settings that the user set", async (t) => {
  const { page, exchange } = await openPage(t);
  const fixed = ["messages", "stream", "stream_options", "timings_per_token", "return_progress"];
  assert.deepEqual(Object.keys(await exchange("Q1", "A1")), fixed);

  await button(page, "Settings").click();
  assert.match(await page.getByLabel("Temperature").getAttribute("placeholder"), /^\d(\.\d{1,6})?$/);
  await page.fill("#system-prompt", "Be brief.");
  await page.getByLabel("Temperature").fill("0");
  await page.getByLabel("Top p").fill("7");
  await button(page, "Save").click();
  assert.ok(await page.isVisible("#settings"), "a value out of range keeps the dialog open");
  await page.getByLabel("Top p").fill("");
  await button(page, "Save").click();
  await page.reload();
  const request = await exchange("Q2", "A2");
  assert.deepEqual(Object.keys(request), ["temperature", ...fixed]);
  assert.equal(request.temperature, 0);
  assert.deepEqual(request.messages[0], { role: "system", content: "Be brief." });

  await button(page, "Settings").click();
  await button(page, "Reset sampling").click();
  await button(page, "Save").click();
  assert.deepEqual(Object.keys(await exchange("Q3", "A3")), fixed);
});

test("a reply goes on while another conversation is on show", async (t) => {
  const { page, ask, exchange } = await openPage(t);
  const slow = await ask("Slow");
  slow.say("First half");
  await button(page, "New chat").click();
  await exchange("Quick", "Done");
  slow.say(", second half");
  slow.finish();
  await page.locator("#conversations .working").waitFor({ state: "detached" });
  assert.deepEqual(await shownMessages(page), ["Quick", "Done"]);
  await page.goBack();
  await eventually(() => shownMessages(page), ["Slow", "First half, second half"]);
});
