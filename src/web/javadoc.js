// Turns Javadoc into plain text.
import { html } from "./dom.js";

/** It may hold one level of braces, as in `{@code new int[] {1}}`. A summary may have lost the end of one. */
const INLINE_TAG = /\{@(\w+)\s*((?:[^{}]|\{[^{}]*\})*)(?:\}|$)/g;
const LINE_BREAKS = "p, br, pre, ul, ol, dl, tr, h1, h2, h3, h4, blockquote";

/** @param {string} doc @param {string} inherited what `{@inheritDoc}` stands for */
export function plainDoc(doc, inherited = "") {
  const whole = doc.replaceAll("{@inheritDoc}", () => inherited);
  const markup = whole.replace(INLINE_TAG, (_, tag, text) => inlineText(tag, text)).replaceAll(/@param\s+</g, "@param &lt;");
  // A template's content is inert: it runs nothing and loads nothing, and only its text is taken.
  const template = html("template");
  template.innerHTML = markup;
  for (const element of template.content.querySelectorAll(LINE_BREAKS)) element.before("\n");
  for (const item of template.content.querySelectorAll("li")) item.prepend("• ");
  return (template.content.textContent ?? "").replace(/\n\s*\n\s*\n/g, "\n\n").trim();
}

/** @param {string} tag @param {string} text @returns {string} */
function inlineText(tag, text) {
  if (tag.startsWith("link")) {
    const [, target, label] = text.trim().match(/^([^\s(]*(?:\([^)]*\))?)\s*([^]*)$/) ?? [];
    return label || target.replace(/^#/, "").replace("#", ".").replaceAll("<", "&lt;");
  }
  if (tag === "return") return `Returns ${text.replace(INLINE_TAG, (_, inner, rest) => inlineText(inner, rest))}.`;
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
}

/** Nothing, if it has no text. @param {string | null} doc @param {string} inherited */
export function docParagraph(doc, inherited = "") {
  const text = plainDoc(doc ?? "", inherited);
  return text !== "" && html("p", { class: "doc" }, text);
}
