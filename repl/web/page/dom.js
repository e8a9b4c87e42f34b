// Elements are built from text nodes and attributes only, so no name or cell can become markup.

function populateElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(Infinity).filter((child) => child !== false && child != null && child !== ""));
  return element;
}

export const h = (tag, attributes = {}, ...children) => populateElement(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  populateElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Replaces parent's children, changing only what differs, so that focus,
// selected text and scroll positions survive each refresh.
export function updateChildren(parent, ...children) {
  reconcileChildren(parent, populateElement(document.createDocumentFragment(), {}, children));
}

function reconcileChildren(parent, model) {
  const modelChildren = [...model.childNodes];
  modelChildren.forEach((next, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.append(next);
    else if (old.nodeName !== next.nodeName) old.replaceWith(next);
    else if (old.nodeType !== Node.TEXT_NODE) reconcileElement(old, next);
    else if (old.data !== next.data) old.data = next.data;
  });
  while (parent.childNodes.length > modelChildren.length) parent.lastChild.remove();
}

function reconcileElement(element, model) {
  for (const name of element.getAttributeNames()) {
    if (!model.hasAttribute(name)) element.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  }
  const selectedValue = model.value;
  reconcileChildren(element, model);
  if (element.nodeName === "SELECT" && element.value !== selectedValue) element.value = selectedValue;
}
