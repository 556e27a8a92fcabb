// DOM helpers for both pages. Text is always inserted as text nodes, never as markup.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const TEXT_FIELD_SELECTOR = "input:not([type=range], [type=checkbox]), textarea, select";

/** Return the element with `id`. */
export function getElement(id) {
  return document.getElementById(id);
}

/** Return a new HTML element `tagName` with `properties` and `children` (nodes or text). */
export function createElement(tagName, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tagName), properties);
  element.append(...children);
  return element;
}

/** Return a new SVG element `tagName` with `attributes`. */
export function createSvgElement(tagName, attributes) {
  const element = document.createElementNS(SVG_NAMESPACE, tagName);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/** Show `message` in the status line, styled as an error if `isError`. */
export function showStatus(message, isError = false) {
  getElement("status").textContent = message;
  getElement("status").classList.toggle("error", isError);
}

/** Return whether the keyboard `event` is aimed at a text field or a select element. */
export function isTyping(event) {
  return event.target.matches(TEXT_FIELD_SELECTOR);
}

/** Fill the description list `listId` with `metrics`, an object of numbers by name. */
export function showMetrics(listId, metrics) {
  const entries = Object.entries(metrics).map(([name, value]) => {
    const term = createElement("dt", {}, name.replaceAll("_", " "));
    return createElement("div", {}, term, createElement("dd", {}, formatNumber(value)));
  });
  getElement(listId).replaceChildren(...entries);
}

function formatNumber(value) {
  return Number.isInteger(value) ? `${value}` : value.toFixed(Math.abs(value) < 10 ? 2 : 1);
}
