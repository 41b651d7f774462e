// What the reporters share: falsify's orders, and the journal that results/journal.py reads.
"use strict";
// These are taken now, since tests mock the file system and the clock.
const { closeSync, openSync, readFileSync, writeSync } = require("node:fs");
const { relative } = require("node:path");
const { inspect, stripVTControlCharacters: stripColour } = require("node:util");
const { observer } = require("./coverage.cjs");
const { now } = Date;
const { stringify } = JSON;

const LONGEST_TEXT = 20000;
const orders = {};
let descriptor, only, done, observe;

/** Take the orders in a file. A process that serves several runs does so for each. */
function open(file = orders.file) {
  Object.assign(orders, JSON.parse(readFileSync(file, "utf8")), { file });
  if (descriptor) closeSync(descriptor);
  descriptor = openSync(orders.journal, "a");
  observe = observer(orders.journal);
  only = orders.only && new Set(orders.only);
  done = new Set(orders.done);
}

/** Append an entry at once, so that it survives a crash or an endless loop. */
function record(entry, replacer) {
  writeSync(descriptor, stringify(entry, replacer) + "\n");
}

function write(event, fields) {
  observe(event, fields?.test);
  const wellFormed = (text) => Buffer.from(text.slice(0, LONGEST_TEXT)).toString();
  const text = (key, value) => (typeof value === "string" ? wellFormed(value) : value);
  record({ event, at: now() / 1000, ...fields }, text);
}

function idOf(file, titles = []) {
  return [relative(orders.root, file), ...titles].join("::");
}

function isInSuite(file) {
  const path = idOf(file);
  return orders.paths.some((wanted) => wanted === "." || path === wanted || path.startsWith(wanted + "/"));
}

function isWanted(test) {
  return !done.has(test) && (!only || only.has(test));
}

/** Describe whatever was thrown, which need not be an Error. */
function failure(phase, error) {
  const text = stripColour([error, error?.message].find((one) => typeof one === "string") ?? inspect(error));
  // A report shows the first line, and jest and node:assert put the two values below it.
  const values = /^(.+)\n\n(Expected.*(?:\n  .*)?\nReceived.*(?:\n  .*)?|.* !==? .*)/;
  const message = text.replace(values, (_, first, rest) => `${first} ${rest.replace(/\n */g, " ")}`);
  return { phase, kind: String(error?.name ?? ""), message, detail: String(error?.stack ?? text) };
}

/** Report a test file that did not load. */
function broken(file, error) {
  const { kind, message } = failure("", error);
  write("broken", { file: idOf(file), reason: kind ? `${kind}: ${message}` : message });
}

module.exports = { orders, open, record, write, idOf, isInSuite, isWanted, failure, broken };
