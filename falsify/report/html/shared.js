// The page's scripts are joined into one, in the order that page.py gives. Users' text reaches the page only through
// `textContent`, or in the `details` strings that jinja2 has escaped.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const resultAt = new Map(data.results.map((result) => [result.address, result]));
const one = (selector, root = document) => root.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const resultOf = (link) => resultAt.get(link.getAttribute("href"));

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
