// Polls the server, and shows the view that the URL fragment selects.
import { openActionDialog } from "./actions.js";
import { describeError, get, HTTPError, post } from "./api.js";
import { renderEmpty } from "./components.js";
import { h, updateChildren } from "./dom.js";
import * as format from "./format.js";
import { renderGraph } from "./graph.js";
import { renderOverview } from "./overview.js";
import { Rates } from "./rates.js";
import { TableView } from "./table.js";

const pollIntervalMs = 1000;
const [view, dialog, banner, login, loginError, logout] =
  ["view", "dialog", "banner", "login", "login-error", "logout"].map((id) => document.getElementById(id));

const rates = new Rates();
let route = parseRoute();
let status = null;
let lastResponseAt = null;
let timer;
// Only the latest refresh may show its response.
let latestRefreshId = 0;

function parseRoute() {
  const [, kind, name] = location.hash.match(/^#\/(graph|table)\/(.+)$/) ?? [];
  try {
    return { kind, name: name && decodeURIComponent(name), view: kind === "table" ? new TableView() : null };
  } catch {
    return {};
  }
}

const findRouteTarget = (status) => status?.[`${route.kind}s`]?.find(({ name }) => name === route.name);

function renderContent() {
  const cardPadding = 2 * parseFloat(getComputedStyle(view).getPropertyValue("--inset")) + 2;
  const availableWidth = view.clientWidth - cardPadding;
  const target = findRouteTarget(status);
  if (!route.kind) return renderOverview(status, availableWidth);
  if (!target) return h("div", { class: "card" }, renderEmpty(`There is no ${route.kind} ${route.name}. `, h("a", { href: "#/" }, "Overview")));
  return route.view ? route.view.render(target, availableWidth) : renderGraph(target, availableWidth);
}

function render() {
  document.title = status && route.name ? `${format.shortName(route.name)} · dosh` : "dosh";
  logout.hidden = !status;
  updateChildren(view, status && renderContent());
}

function showBanner(text) {
  banner.hidden = !text;
  updateChildren(banner, text);
  view.classList.toggle("stale", Boolean(text));
}

function showLogin() {
  status = null;
  dialog.close();
  showBanner("");
  login.hidden = false;
  login.elements.password.focus();
}

async function refresh() {
  clearTimeout(timer);
  const refreshId = ++latestRefreshId;
  try {
    const next = await get("status");
    if (findRouteTarget(next)) await route.view?.load(findRouteTarget(next));
    if (refreshId !== latestRefreshId) return;
    rates.annotate(next);
    [status, lastResponseAt, login.hidden] = [next, Date.now(), true];
    showBanner("");
  } catch (error) {
    if (refreshId !== latestRefreshId) return;
    if (error.status === 401) {
      showLogin();
      return render();
    }
    const since = status ? ` The data shown is from ${format.timestamp(lastResponseAt)}.` : "";
    showBanner(`${error instanceof HTTPError ? error.message : "The server is not responding."}${since} Retrying…`);
  }
  timer = setTimeout(refresh, pollIntervalMs);
  render();
}

login.onsubmit = async (event) => {
  event.preventDefault();
  loginError.textContent = "";
  try {
    await post("login", { body: new URLSearchParams(new FormData(login)) });
    login.reset();
    refresh();
  } catch (error) {
    loginError.textContent = describeError(error);
  }
};

// If the request fails, refresh shows the error.
logout.onclick = () => post("logout").then(refresh, refresh);

view.onclick = ({ target }) => {
  const action = target.closest("[data-action]")?.dataset.action;
  if (action === "pause") {
    route.view.paused = !route.view.paused;
    render();
  } else if (action) {
    openActionDialog(dialog, action, findRouteTarget(status), refresh);
  }
};

view.onchange = ({ target }) => {
  route.view.selectedColumns[target.name] = target.value;
  render();
};

addEventListener("hashchange", () => {
  route = parseRoute();
  dialog.close();
  view.replaceChildren();
  render();
  scrollTo(0, 0);
  refresh();
});
addEventListener("resize", render);
refresh();
