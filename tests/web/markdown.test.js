import assert from "node:assert/strict";
import { test } from "node:test";
import { button, clipboard, eventually, idle, openPage } from "./support/page.js";

const CODE = 'all:\n\techo "<b>&amp;</b>"\n\nclean:\n\trm -f a';
const SAMPLE = `# Title

Some **bold**, *slanted*, ~~gone~~ and \`a<b &amp;\` text: &copy; &#x41; &notes; AT&T \\*.
A [link](https://example.com/?a=1&amp;b=2) and a [reference][r].

3. three

   still three
4. four
   - [x] done
   - [ ] open

> quoted

| Left | Right |
|:-----|------:|
| a    | **1** |

\`\`\`make
${CODE}
\`\`\`

שלום עולם

- فقرة

[r]: https://example.com/r
`;

test("Markdown is drawn, and code is copied as it was written", async (t) => {
  const { page, exchange } = await openPage(t);
  await exchange("Show me", SAMPLE);
  const all = (selector) => page.locator(`.answer ${selector}`);
  const texts = (selector) => all(selector).allTextContents();
  assert.deepEqual(await texts(":is(h2, strong, em, del, blockquote)"), [
    "Title",
    "bold",
    "slanted",
    "gone",
    "quoted",
    "1",
  ]);
  assert.match((await texts("p"))[0], /a<b &amp; text: © A &notes; AT&T \*\./);
  assert.deepEqual(await all("a").evaluateAll((links) => links.map((link) => [link.href, link.rel])), [
    ["https://example.com/?a=1&b=2", "noopener noreferrer"],
    ["https://example.com/r", "noopener noreferrer"],
  ]);
  assert.equal(await all("ol").getAttribute("start"), "3");
  assert.deepEqual(await texts("ol li:has(> :checked)"), ["done"]);
  assert.deepEqual(await texts(".right"), ["Right", "1"]);
  assert.deepEqual(await texts("> :dir(rtl)"), ["שלום עולם", "فقرة"]);

  await button(page, "Copy code").click();
  await eventually(() => clipboard(page), CODE);
  await button(page, "Copy reply").click();
  await eventually(() => clipboard(page), SAMPLE);

  // As on plain HTTP from another machine.
  await page.evaluate(() => (navigator.clipboard.writeText = undefined));
  await button(page, "Copy code").click();
  await eventually(() => clipboard(page), CODE);
});

test("model output never becomes HTML, even without the content security policy", async (t) => {
  const { page, ask } = await openPage(t, { bypassCSP: true });
  const tags = [
    "<script>window.ran = 1</script>",
    '<img src="/x" onerror="window.ran = 1">',
    'In <svg onload="window.ran = 1"> a <iframe src="/x"></iframe> line <!-- hidden -->',
    "<style>body { display: none }</style>",
  ];
  const links = [
    "[a](javascript:window.ran=1) [b](JaVa&#x53;cript&colon;window.ran=1) <javascript:window.ran=1>",
    "[c](data:text/html,x) [d](/x) [e](//127.0.0.1/x)",
    "![f](data:image/png,x) ![cat](http://127.0.0.1/cat.png)",
    '```"><img/src=x>\n&lt;\n```',
  ];
  const text = [...tags, ...links].join("\n\n");
  const reply = await ask(tags[1]);
  reply.think(text);
  reply.say(text);
  reply.finish();
  await idle(page);
  await page.click("summary");
  await page.locator(".reasoning code").waitFor();

  assert.deepEqual((await page.locator(".answer p").allTextContents()).slice(0, tags.length), tags);
  assert.equal(await page.textContent(".bubble"), tags[1]);
  const active = ":is(#messages, #conversations) :is(script, img, iframe, style, [onload], [onerror])";
  assert.equal(await page.locator(active).count(), 0);
  assert.deepEqual(await page.locator("#messages a").allTextContents(), ["Image: cat", "Image: cat"]);
  assert.equal(await page.evaluate(() => window.ran), undefined);
});

test("a reply that comes in pieces looks like one that comes whole", async (t) => {
  const { page, ask, exchange } = await openPage(t);
  const text = SAMPLE.replace("[reference][r]", "plain end");
  await exchange("Whole", text);
  const whole = await page.innerHTML(".answer");
  const reply = await ask("In pieces");
  for (const piece of text.match(/[^]{1,9}/g)) {
    reply.say(piece);
    await page.waitForTimeout(35);
  }
  await eventually(() => page.locator(".answer").last().innerHTML(), whole);
});

test("code is shown as code before its fence closes, also in a list", async (t) => {
  const { page, ask } = await openPage(t);
  const reply = await ask("Steps");
  const code = () => page.locator(".answer li pre").allTextContents();
  reply.say("1. Run:\n   ```sh\n   make");
  await eventually(code, ["make"]);
  reply.say(" test\n");
  await eventually(code, ["make test"]);
});

test("a long reply leaves its earlier blocks, and a selection, alone", async (t) => {
  const { page, ask } = await openPage(t);
  const reply = await ask("Go on");
  for (let line = 0; line < 1500; line++) reply.say(`Paragraph **${line}** of many.\n\n`);
  reply.say("```\nselected");
  const code = page.locator(".answer code");
  await code.selectText();
  await page.evaluate(() => {
    window.made = 0;
    const create = document.createElement.bind(document);
    document.createElement = (tag) => (window.made++, create(tag));
  });
  reply.say(" and more");
  await eventually(() => code.textContent(), "selected and more");
  assert.ok((await page.evaluate(() => window.made)) < 20);
  reply.finish();
  await idle(page);
  assert.match(await page.evaluate(() => String(getSelection())), /^selected/);
  assert.equal(await page.locator(".answer p").count(), 1500);
});
