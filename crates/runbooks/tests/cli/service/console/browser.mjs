// Uses the console in Chromium, as a person would. `browser.mjs SCENE URL TOKEN`.
// With SCREENSHOTS set to a folder, it leaves pictures there at a desktop's width and a phone's.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";

const { chromium } = createRequire(`${process.env.MODULES}/`)("playwright-core");
const [scene, url, token] = process.argv.slice(2);
const PHONE = { width: 390, height: 844 };

const browser = await chromium.launch({
  executablePath: execSync("command -v chromium").toString().trim(),
  args: ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});
const complaints = [];

async function open(context) {
  const page = await context.newPage();
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => complaints.push(error.message));
  // A breach of the content policy is logged as an error, and so is each 401 that a scene asks for.
  page.on("console", (message) => {
    if (message.type() === "error" && !/^Failed to load resource/.test(message.text())) complaints.push(message.text());
  });
  return page;
}

const press = (page, name) => page.getByRole("button", { name, exact: true, disabled: false }).click();
const see = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor();

async function picture(page, name) {
  const overflow = await page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  assert.equal(overflow, 0, `${name} is wider than a phone`);
  if (!process.env.SCREENSHOTS) return;
  for (const size of [{ width: 1280, height: 800 }, PHONE]) {
    await page.setViewportSize(size);
    await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${size.width}.png`, fullPage: true });
  }
}

async function run(page, runner, values = {}) {
  await page.goto(`${url}/console/runners/${runner}`);
  for (const [name, value] of Object.entries(values)) await page.getByLabel(name).first().fill(value);
  await press(page, "Run now");
  await see(page, ".question");
}

async function approve(page, step) {
  await page.getByLabel(`Type ${step} to approve`).fill(step);
  await press(page, "Approve and run");
}

async function signIn(page, secret = token) {
  assert.equal((await page.goto(`${url}/console/runners`)).status(), 401);
  await picture(page, "sign-in");
  await page.getByLabel("your token").fill(secret);
  await press(page, "Sign in");
  await see(page, "h1", "Runners");
}

async function approveAndWatch(page, plain) {
  await run(page, "drop-slot");
  await see(page, ".question", "retained: 212 GB");
  await see(page, '[data-step="drop"][data-mark="waiting"]');
  const clock = await page.locator(".clock").textContent();
  await page.locator(".clock", { hasNotText: clock }).waitFor();
  await picture(page, "gate");
  await press(page, "Approve and run");
  await see(page, ".mistake", "not the step's id");

  // Someone else, with scripts off, gets there first. The next gate must not take this one's place.
  const digest = await page.locator(".question").getAttribute("data-gate");
  await page.getByLabel("to approve").fill("dr");
  await plain.goto(`${url}/console/`);
  await picture(plain, "gates");
  await approve(plain, "drop");
  await see(page, '[data-step="vacuum"][data-mark="waiting"]');
  assert.equal(await page.locator(".question.closed").getAttribute("data-gate"), digest);
  assert.equal(await page.getByLabel("drop to approve").inputValue(), "dr");
  assert(await page.getByRole("button", { name: "Approve and run" }).first().isDisabled());
  await see(page, ".closing", "olive approved it at");
  await picture(page, "closed");

  await approve(page, "vacuum");
  await page.getByText("Abort this run").click();
  await page.getByLabel("Why?").fill("Seen enough.");
  await see(page, "#steps .output", "page 42");
  await see(page, '[data-step="vacuum"][data-mark="running"]');
  await see(page, "#decisions", "olive at drop console");
  await picture(page, "live");
  await press(page, "Abort");
  await see(page, "#reason", "olive aborted the run: Seen enough.");
}

async function denyHostileText(page) {
  const markup = `"'></code></pre><img src=x onerror=alert(1)><script>alert(1)</script>`;
  await run(page, "hostile", { text: `${markup}\u202e\u001b[2K` });
  for (const place of [".question h2", ".question .output", ".exact >> nth=-1", "#steps .output"]) {
    assert.equal(await page.locator(place).first().textContent(), `${markup}\\u202e\\x1b[2K`, place);
  }
  await see(page, ".exact", "echo $'\"\\'></code></pre><img src=x");
  await picture(page, "hostile");
  await page.getByLabel("say why not").fill(markup);
  await press(page, "Deny and end the run");
  await see(page, "#reason", `olive denied \`wipe\`: ${markup}`);
  assert.equal(await page.locator("main :is(img, script)").count(), 0);
}

async function fixStaleSlot(page, why) {
  await signIn(page);
  await page.getByRole("link", { name: "Gates" }).click();
  for (const text of ["PostgresqlUnusedReplicationSlot", "so WAL is piling up", "physical slot old_replica", why]) {
    await see(page, ".question", text);
  }
  await picture(page, `${scene}-gate`);
  await approve(page, "drop");
  await see(page, "#reason", "The slot is gone");
  await picture(page, `${scene}-done`);
}

async function expire(page) {
  await page.goto(`${url}/console/runners/brief`);
  await press(page, "Run now");
  await see(page, "#reason", "expired unanswered");
  assert.equal(await page.locator(".question button:enabled").count(), 0);
  await picture(page, "expired");

  // A phone that wakes after the deadline closes the gate before it has heard from the service.
  const sleeper = await open(await browser.newContext({ storageState: await page.context().storageState() }));
  await sleeper.clock.install();
  await run(sleeper, "gated");
  await sleeper.context().setOffline(true);
  await see(sleeper, "#offline");
  assert.equal(await sleeper.locator(".question button:enabled").count(), 2);
  await sleeper.clock.fastForward("16:00");
  await see(sleeper, ".clock", "Expired");
  assert.equal(await sleeper.locator(".question button:enabled").count(), 0);
}

/** Another port of the same host is sent the cookie, and here it even knows the form's token. */
async function postFromAnotherSite(page) {
  await run(page, "gated");
  const home = page.url();
  await page.goto(home);
  const form = await page.locator(".question form").first().evaluate((form) => {
    form.setAttribute("action", form.action);
    return form.outerHTML;
  });
  const site = createServer((_, response) => response.setHeader("content-type", "text/html").end(form));
  await once(site.listen(0, "127.0.0.1").unref(), "listening");
  await page.goto(`http://127.0.0.1:${site.address().port}/`);
  await approve(page, "wipe");
  await see(page, ".notice", "sent by another site");
  await picture(page, "refused");
  await page.goto(home);
  await approve(page, "wipe");
  await see(page, "#standing", "success");
}

const marked = (page) => page.locator('[aria-invalid="true"]').evaluateAll((all) => all.map((field) => field.name));

/** Every request of the page takes 300 ms longer. */
async function slowDown(page) {
  const session = await page.context().newCDPSession(page);
  await session.send("Network.enable");
  await session.send("Network.emulateNetworkConditions", {
    offline: false,
    latency: 300,
    downloadThroughput: -1,
    uploadThroughput: -1,
  });
}

async function tapTwice(page) {
  await run(page, "gated");
  await page.getByLabel("to approve").fill("wipe");
  await page.getByRole("button", { name: "Approve and run" }).evaluate((button) => {
    button.click();
    button.ownerDocument.defaultView.setTimeout(() => button.click(), 150);
  });
  await see(page, "#standing", "success");
  assert.equal(await page.getByText("Not done").count(), 0);
}

async function mendMistakes(page) {
  await page.goto(`${url}/console/runners/sized`);
  await see(page, "label", "zone (string, matching [a-z], required)");
  for (const [name, value] of Object.entries({ size: "big", zone: "Z9", note: "Kept." })) await page.getByLabel(name).fill(value);
  await press(page, "Run now");
  await see(page, "#not-done");
  assert.deepEqual(await marked(page), ["value.size", "value.zone"]);
  assert.equal(await page.getByLabel("note").inputValue(), "Kept.");
  await picture(page, "mistakes");

  await run(page, "survey");
  await page.getByLabel("It is done").check();
  for (const [name, value] of Object.entries({ racks: "many", row: "Q", notes: "one\ntwo" })) {
    await page.locator(`[name="value.${name}"]`).fill(value);
  }
  await press(page, "Record");
  await see(page, "#not-done");
  assert.deepEqual(await marked(page), ["value.racks", "value.row"]);
  await page.locator('[name="value.racks"]').fill("42");
  await page.locator('[name="value.row"]').fill("C");
  await press(page, "Record");
  await page.getByLabel("Drain 42 racks").check();
  await press(page, "Go this way");
  for (const text of ["racks=42", "notes=one\\ntwo", "Drain 42 racks"]) await see(page, "#decisions", text);
}

async function shareLists(page, dana) {
  await run(dana, "gated");
  await run(dana, "gated");
  await page.goto(`${url}/console/`);
  const mine = page.locator(".question").last().getByLabel("say why not");
  const typed = await mine.elementHandle();
  await mine.fill("Half a thou");
  const place = await typed.boundingBox();

  await dana.goto(`${url}/console/`);
  await dana.getByLabel("say why not").first().fill("Wrong cluster.");
  await dana.getByRole("button", { name: "Deny and end the run" }).first().click();
  await see(dana, "#reason");
  await run(dana, "stops");
  await see(page, ".closing", /dana denied it at .*Wrong cluster/);
  await see(page, ".question", "Stopped");
  await page.keyboard.type("ght");
  assert.equal(await typed.inputValue(), "Half a thought");
  assert.deepEqual(await typed.boundingBox(), place);
  await picture(page, "shared");

  await page.goto(`${url}/console/runs`);
  const link = await page.locator("#runs a").nth(1).elementHandle();
  await link.focus();
  const before = await link.boundingBox();
  await run(dana, "lost");
  await see(page, "#runs li", /lost[^]*in doubt/);
  assert(await link.evaluate((it) => it === document.activeElement));
  assert(Math.abs((await link.boundingBox()).y - before.y) < 1);

  await page.goto(`${url}/console/doubts`);
  for (const text of ["sleep 600", "host=", "Began", "this write is sent again"]) await see(page, ".question", text);
  await picture(page, "doubt");
  await dana.getByLabel("It had its effect").check();
  await dana.getByLabel("How do you know?").fill("It is there.");
  await dana.getByLabel("to resolve it").fill("push");
  await press(dana, "Resolve");
  await see(page, ".closing", "dana answered `success`");
}

async function outliveTheSession(page) {
  await run(page, "gated");
  await page.getByLabel("say why not").fill("Not at this hour.");
  await page.context().clearCookies();
  await see(page, "#signed-out");
  await press(page, "Deny and end the run");
  await see(page, ".notice", "what you sent was not done");
  await page.getByLabel("your token").fill(token);
  await press(page, "Sign in");
  await page.waitForFunction(() => document.querySelector('.question [name="reason"]')?.value);
  await press(page, "Deny and end the run");
  await see(page, "#reason", "olive denied `wipe`: Not at this hour.");
}

const scenes = {
  async deciding(page) {
    await signIn(page);
    const storageState = await page.context().storageState();
    const plain = await open(await browser.newContext({ viewport: PHONE, storageState, javaScriptEnabled: false }));
    await approveAndWatch(page, plain);
    await denyHostileText(page);
    await expire(page);
    await postFromAnotherSite(page);
    await run(page, "lost");
    for (const path of ["doubts", "runs", "runners", "runners/hostile"]) {
      await page.goto(`${url}/console/${path}`);
      await picture(page, path.replace("/", "-"));
    }
  },

  async sharing(page) {
    const dana = await open(await browser.newContext({ viewport: PHONE }));
    await signIn(dana, readFileSync("dana.token", "utf8"));
    await signIn(page);
    await slowDown(page);
    await tapTwice(page);
    await mendMistakes(page);
    await shareLists(page, dana);
    await outliveTheSession(page);
  },

  async rollout(page) {
    await signIn(page);
    await run(page, "roll");
    await approve(page, "drain");
    await see(page, ".question:not(.closed)", "web3");
    await page.getByLabel("check for web1: success").waitFor();
    await picture(page, "wave");
    await page.reload();
    await approve(page, "drain");
    await page.getByLabel("check for web3: failed").waitFor();
    await see(page, ".grid tr:has-text('web4')", "not started");
    await see(page, "#undo", "can be undone");
    await picture(page, "grid");

    await page.getByLabel("drain for web3: success").click();
    await page.locator("#steps .output", { hasText: "drained web3" }).waitFor({ state: "attached" });
    await picture(page, "child");
    await page.goBack();
    await press(page, "Undo");
    await page.getByLabel("undrain for web1: success").waitFor();
    await picture(page, "undone");
  },

  alert: (page) => fixStaleSlot(page, "pg_drop_replication_slot"),

  async triage(page) {
    await fixStaleSlot(page, "so I choose the runbook for a stale slot");
    await page.getByText("Chosen by the agent of").getByRole("link").click();
    await see(page, "#reason", "had no reader, and has been dropped");
    await see(page, "#called", "postgres-drop-stale-replication-slot");
    await picture(page, "triage-runner");
  },

  async offered(page) {
    await page.goto(`${url}/?q=KubePodCrashLooping`);
    await see(page, "li a", "keeps restarting");
    await page.goto(`${url}/runbooks/acme/mark/`);
    await picture(page, "site-runbook");
    await page.getByRole("link", { name: "Sign in to run it here" }).click();
    await page.getByLabel("your token").fill(token);
    await press(page, "Sign in");
    await page.getByLabel("name").fill("a/b");
    await press(page, "Run");
    await see(page, ".mistake", "match");
    await picture(page, "run-form");
    await page.getByLabel("name").fill("it's here");
    await press(page, "Run");
    await approve(page, "mark");
    await see(page, "#reason", "It is marked.");
    await page.locator("#about").getByRole("link", { name: "acme/mark@1.0.0" }).click();
    await see(page, "#run-here li", "It is marked.");
    await page.getByRole("link", { name: "Read every step" }).click();
    await see(page, "#command", "--expect-hash");
    for (const path of ["runbooks", "runs?outcome=success"]) {
      await page.goto(`${url}/console/${path}`);
      await picture(page, path.slice(0, 4));
    }
  },

  async provider(page) {
    await page.goto(`${url}/console/runs`);
    await page.getByRole("link", { name: "Use single sign-on" }).click();
    await page.locator("[name=login]").fill("dana");
    await page.locator("[name=password]").fill("anything");
    await press(page, "Sign-in");
    await press(page, "Continue");
    await see(page, "h1", "Runs");
    await page.getByRole("link", { name: "Gates" }).click();
    await approve(page, "wipe");
    await see(page, "#decisions", "dana@example.com");
  },
};

try {
  await scenes[scene](await open(await browser.newContext({ viewport: PHONE })));
  assert.deepEqual(complaints, []);
} finally {
  await browser.close();
}
