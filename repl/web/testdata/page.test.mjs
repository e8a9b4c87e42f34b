// Drives the page of a server that has run market.dos. Each test depends on the previous ones.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { after, test } from "node:test";

const { chromium } = createRequire(new URL("../../server/testdata/node/", import.meta.url))("playwright-core");
const { DOSH_URL: url, DOSH_PASSWORD: password, DOSH_CHROMIUM: executablePath, DOSH_SCREENSHOTS: screenshotDirectory } = process.env;

const browser = await chromium.launch({
  executablePath,
  chromiumSandbox: process.getuid?.() !== 0, // Chromium's sandbox does not start as root
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
});
after(() => browser.close());
const [wide, narrow] = [{ width: 1280, height: 800 }, { width: 360, height: 740 }];
const page = await browser.newPage({ viewport: wide });

// Script errors, Content-Security-Policy violations, and requests to other sites.
const errors = [];
page.on("pageerror", (error) => errors.push(error.stack));
page.on("console", (message) => /Content.Security|Trusted|attribute/i.test(message.text()) && errors.push(message.text()));
page.on("request", (request) => request.url().startsWith(`${url}/`) || errors.push(request.url()));

async function postRequest(path, body) {
  const headers = { Authorization: `Basic ${btoa(`admin:${password}`)}`, "Content-Type": "text/csv; header=absent" };
  const response = await fetch(`${url}/api/${path}`, { method: "POST", body, headers });
  assert.ok(response.ok, await response.clone().text());
  return response.json();
}
const runQuery = (script) => postRequest("query", script);

let tradeCount = 0;
function appendTrades(count) {
  const rows = Array.from({ length: count }, () => {
    const i = tradeCount++;
    const price = 100 + (i % 3) * 2 + Math.sin(i / 40 + (i % 3)) + Math.sin(i * i) / 5;
    return `${new Date(1704187800000 + i * 100).toISOString().slice(0, -1)},${["AMZN", "IBM", "MSFT"][i % 3]},${price.toFixed(2)},${i}\n`;
  });
  return postRequest("tables/trades/rows", rows.join(""));
}

const waitForText = (text, selector = "body") => page.locator(selector).filter({ hasText: text }).first().waitFor();
const clickButton = (name) => page.getByRole("button", { name, exact: true }).click();
const openView = (kind, name) => page.goto(`${url}/#/${kind}/default.orca_${kind}.${name}`);

// Checks that the view fits a wide and a narrow window, and saves screenshots if DOSH_SCREENSHOTS is set.
async function assertLayout(name) {
  for (const [size, viewport, colorScheme] of [["narrow", narrow, "dark"], ["wide", wide, "light"]]) {
    await page.setViewportSize(viewport);
    await page.emulateMedia({ colorScheme });
    await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
    if (screenshotDirectory) await page.screenshot({ path: `${screenshotDirectory}/${name}-${size}.png`, fullPage: !(await page.locator("dialog").isVisible()) });
    const [contentWidth, red] = await page.evaluate(() => [document.documentElement.scrollWidth, getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]]);
    assert.ok(contentWidth <= viewport.width, `${name} is ${contentWidth} pixels wide`);
    assert.equal(red < 128, colorScheme === "dark");
  }
}

async function logIn(text) {
  await page.getByLabel("Password").fill(text);
  await clickButton("Log in");
}

test("only the correct password shows the graphs", async () => {
  await page.goto(url);
  await logIn("wrong");
  await waitForText("incorrect", "#login");
  assert.equal(await page.locator("main").textContent(), "");
  await assertLayout("login");
  await logIn(password);
  await waitForText("bars", "main");
  assert.equal(await page.evaluate(() => document.cookie), "");
});

test("the overview draws each graph with its rates, lag and failure", async () => {
  assert.deepEqual(await page.locator(".badge").allTextContents(), ["failed", "running", "stopped"]);
  const bars = page.locator("section", { hasText: "candles" });
  assert.deepEqual(await bars.locator(".node .label").allTextContents(), ["trades", "seconds", "candles", "smooth", "map", "means"]);
  assert.equal(await bars.locator(".edge").count(), 5);
  await waitForText("lag 2", ".node");
  await waitForText("sensor <b><img src=x></b> is too hot", ".reason");
  await appendTrades(600);
  await waitForText(/^[1-9].* rows\/s$/, ".node .rate");
  await assertLayout("overview");
});

test("a graph is checkpointed, stopped and started", async () => {
  await page.getByRole("link", { name: "bars", exact: true }).click();
  await clickButton("Checkpoint…");
  await clickButton("Checkpoint");
  await waitForText(/^checkpoint$/, "td");
  await clickButton("Stop…");
  await clickButton("Stop");
  await waitForText(/^savepoint$/, "td");
  await appendTrades(30);
  await waitForText("30 rows", ".figures");
  await clickButton("Start…");
  await clickButton("Start");
  await waitForText("running", ".badge");
  await appendTrades(30);
  assert.equal(await runQuery("size(orca_table.means)"), 660 - 3 * 4); // a mean of five needs four rows before it
  await waitForText("660", "td");
  await assertLayout("graph");
});

test("a start that drops data asks for confirmation", async () => {
  const getStatus = () => runQuery(`(exec status from getStreamGraphMeta("orders"))[0]`);
  await openView("graph", "orders");
  await waitForText("It changes adder.", "main");
  await assertLayout("versions");
  await clickButton("Start…");
  await clickButton("Start");
  await waitForText(/saved state.*allowNonRestoredState/s, "dialog .error");
  await assertLayout("start");
  await page.getByLabel("skipRestoreState").check();
  await clickButton("Start");
  await waitForText("(currently 2)", "dialog");
  await assertLayout("confirm");
  await page.keyboard.press("Enter");
  await page.locator("dialog").waitFor({ state: "hidden" });
  assert.equal(await getStatus(), "stopped");

  await clickButton("Start…");
  await page.getByLabel("allowNonRestoredState").check();
  await clickButton("Start");
  await waitForText("cannot be undone", "dialog");
  assert.equal(await getStatus(), "stopped");
  await clickButton("Drop and start");
  await waitForText("Version 2 is the current one, and the latest.", "main");
  assert.deepEqual(await runQuery("exec total from orca_table.totals"), [1, 2, 3, 4, 9]);
});

test("a start whose sourceOffset drops data asks for confirmation", async () => {
  for (const [name, offset] of [["replaying", -3], ["skipping", -1]]) {
    await runQuery(`
      g = createStreamGraph("${name}").setConfigMap({"subscription.sourceOffset": ${offset}})
      g.sourceByName("fills").sink("${name}")
      g.submit()
      stopStreamGraph("${name}")`);
    await openView("graph", name);
    await clickButton("Start…");
    await clickButton("Start");
    await waitForText(`Its sourceOffset is ${offset}`, "dialog");
    await clickButton("Cancel");
  }
});

test("a table's tail and chart follow its rows", async () => {
  await openView("table", "trades");
  await waitForText("MSFT", ".legend");
  assert.equal(await page.locator(".series").count(), 3);
  await postRequest("tables/trades/rows", "2024-01-02T09:31:06,IBM,102,9007199254740993\n");
  await waitForText("9007199254740993", "tbody tr:first-child");
  await assertLayout("table");

  await page.locator("select[name=series]").selectOption("");
  assert.equal((await page.locator(".series polyline").getAttribute("points")).split(" ").length, 500);
  await clickButton("Pause");
  await appendTrades(1);
  await waitForText("662", ".figures");
  await waitForText("9007199254740993", "tbody tr:first-child");
  await clickButton("Resume");
  await waitForText("661", "tbody tr:first-child");
  assert.equal(await page.locator("select[name=series]").inputValue(), "");
});

test("names and cells are not parsed as markup", async () => {
  const markup = "<i id='made'>&amp;</i>";
  await runQuery(`createOrcaStreamTable("notes", ["${markup}", "n", "list"], [SYMBOL, INT, INT[]])`);
  await openView("table", "notes");
  await waitForText("no rows yet", "main");
  await postRequest("tables/notes/rows", `${markup},1,"1,2"\n,1,\n`);
  for (const selector of ["th", "td", "option", ".legend li"]) await waitForText(markup, `main:has(${selector}:text(${JSON.stringify(markup)}))`);
  await waitForText("[1,2]", "td");
  await page.goto(`${url}/#/graph/${encodeURIComponent(markup)}`);
  await waitForText(`There is no graph ${markup}`, "main");
  assert.equal(await page.locator("#made, main img").count(), 0);
});

test("no two nodes of a graph with joins overlap", async () => {
  await runQuery(`
    g = createStreamGraph("a_graph_with_a_name_that_is_too_long_for_a_narrow_window")
    fills = g.source("sales", \`time\`sym\`paid, [TIMESTAMP, SYMBOL, DOUBLE]).fork(3)
    quotes = g.source("quotes_from_every_exchange_there_is", \`time\`sym\`bid, [TIMESTAMP, SYMBOL, DOUBLE])
    fills[0].map(msg -> msg).map(msg -> msg).asofJoinEngine(quotes, <[paid, bid]>, "sym", "time").sink("costs")
    fills[1].parallelize("sym", 2).reactiveStateEngine(<[cumsum(paid) as spent]>, "sym").sync().sink("spending")
    fills[2].sink("archive")
    g.submit()`);
  await openView("graph", "a_graph_with_a_name_that_is_too_long_for_a_narrow_window");
  await waitForText("costs", ".node");
  const positions = await page.locator(".node").evaluateAll((nodes) => nodes.map((node) => node.getAttribute("transform")));
  assert.equal(new Set(positions).size, positions.length);
  await assertLayout("joins");
});

test("logging out clears the page", async () => {
  await clickButton("Log out");
  await page.locator("#login").waitFor();
  assert.equal(await page.locator("main").textContent(), "");
  await logIn(password);
  await openView("graph", "alarms");
  await waitForText("too hot", ".reason");
});

test("the page reports an unreachable server, and recovers when it responds", async () => {
  await page.context().setOffline(true);
  await waitForText("not responding", "#banner");
  await page.context().setOffline(false);
  await page.locator("#banner").waitFor({ state: "hidden" });
  console.error("stop the server");
  await waitForText("not responding", "#banner");
  await assertLayout("offline");
});

test("no page errors occurred", () => assert.deepEqual(errors, []));
