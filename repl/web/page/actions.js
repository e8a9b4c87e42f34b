// The dialog that stops, starts or checkpoints a graph.
import { describeError, post } from "./api.js";
import { sumNodeField } from "./components.js";
import { h } from "./dom.js";
import * as format from "./format.js";

const renderOption = (name, checked, title, help) =>
  h("label", { class: "option" },
    h("input", { type: "checkbox", name, checked }),
    h("span", {}, title, h("small", {}, help, " ", h("code", {}, name))));

// Lists the state and rows that a start would discard, given its options and the graph's settings.
function listStartDiscards(graph, options) {
  const unread = `the rows that it has not read (currently ${format.count(sumNodeField(graph, "lag"))})`;
  if (options.skipRestoreState) return ["All its saved state is dropped.", `It skips ${unread}.`];
  const version = graph.versions.at(options.activateLatestVersion ? -1 : 0);
  const hasOffset = (offset) => version?.nodes.some((node) => node.sourceOffset === offset);
  return [
    options.allowNonRestoredState && `Any saved state that matches no engine or variable of version ${version?.number} is dropped.`,
    hasOffset(-3) && "Its sourceOffset is -3: its state is dropped, and its sinks get the recomputed rows again.",
    hasOffset(-1) && graph.status === "stopped" && `Its sourceOffset is -1: it skips ${unread}.`,
  ].filter(Boolean);
}

const actions = {
  start: {
    verb: "Start",
    text: "By default the graph resumes from its saved state, at the next unread row.",
    renderOptions: (graph) => [
      renderOption("activateLatestVersion", true, `Use the latest version (${graph.versions.at(-1)?.number})`, "Otherwise the current one starts."),
      renderOption("allowNonRestoredState", false, "Drop unmatched state", "The rest is restored."),
      renderOption("skipRestoreState", false, "Start with empty state", "Initial state, and new rows only."),
    ],
    listDiscards: listStartDiscards,
  },
  stop: {
    verb: "Stop",
    text: "The graph processes what has been appended, writes a savepoint and stops. Its sources still accept rows.",
    renderOptions: () => renderOption("skipSavepoint", false, "Stop immediately, without a savepoint", "Nothing is lost; the next start takes longer."),
  },
  checkpoint: { verb: "Checkpoint", text: "The graph processes what has been appended, and saves its state." },
};

// Opens the dialog of an action, and calls onDone after the server has completed it.
export function openActionDialog(dialog, name, graph, onDone) {
  const action = actions[name];
  const abortController = new AbortController();
  dialog.onclose = () => abortController.abort();

  function showForm(title, content, button, submit) {
    const error = h("p", { class: "error", role: "alert" });
    const cancel = h("button", { type: "button" }, "Cancel");
    const form = h("form", {}, h("h2", { id: "dialog-title" }, title), content, error, h("div", { class: "actions" }, cancel, button));
    cancel.onclick = () => dialog.close();
    form.onsubmit = async (event) => {
      event.preventDefault();
      button.disabled = true;
      error.textContent = "";
      try {
        await submit(Object.fromEntries([...form.querySelectorAll("input")].map((input) => [input.name, input.checked])));
      } catch (cause) {
        error.textContent = describeError(cause);
      }
      button.disabled = false;
    };
    dialog.replaceChildren(form);
    return cancel;
  }

  async function sendRequest(options) {
    await post(`graphs/${encodeURIComponent(graph.name)}/${name}?${new URLSearchParams(options)}`, { signal: abortController.signal });
    dialog.close();
    onDone();
  }

  function confirmDiscards(options) {
    const discards = action.listDiscards?.(graph, options) ?? [];
    if (!discards.length) return sendRequest(options);
    const content = [h("ul", {}, discards.map((discard) => h("li", {}, discard))), h("p", {}, "This cannot be undone.")];
    // Neither a double click nor a second press of Enter may drop anything.
    const button = h("button", { class: "danger" }, "Drop and start");
    button.onclick = (event) => event.detail < 2;
    showForm(`Drop data of ${format.shortName(graph.name)}?`, content, button, () => sendRequest(options)).focus();
  }

  const content = [h("p", {}, action.text), action.renderOptions?.(graph)];
  showForm(`${action.verb} ${format.shortName(graph.name)}`, content, h("button", { class: "primary" }, action.verb), confirmDiscards);
  dialog.showModal();
}
