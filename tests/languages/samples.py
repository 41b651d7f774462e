"""One small program in each language, with every construct that has a removal. Each builds with warnings as errors."""

PYTHON = """\
import functools
import logging

log = logging.getLogger(__name__)


@functools.cache
def total(price, qty=1, *, tags=()):
    if qty < 0 or price < 0:
        raise ValueError("no negative amounts", qty)
    amount = price * qty
    unused = 3
    if (size := len(tags)) > 2:
        amount -= 1
    for tag in [each for each in tags if each in ("a", "b")]:
        log.debug("tag %s", tag)
        amount += size
        continue
    while amount > 99:
        amount = round(amount / 2, ndigits=1)
    match qty:
        case 1 | 2:
            amount += 1
        case 3:
            return 0
    assert amount >= 0
    return amount + 1
"""

JAVASCRIPT = """\
export function total(price, qty, tags) {
  if (qty < 0 || price < 0) throw new Error("no negative amounts");
  let amount = price * (qty ?? 1);
  const unused = 3;
  console.log("total", amount);
  while (amount > 99) amount = Math.max(amount - 50, 1);
  switch (tags.length) {
    case 1:
    case 2:
      amount += 1;
      break;
    case 3:
      return 0;
  }
  tags.push({ amount, kind: "sum" });
  return amount > 5 ? amount : 5;
}
"""

GO = """\
package shop

import "strings"

type Line struct {
	Name string
	Qty  int
}

func Total(price int, qty int, tag string) (int, *Line) {
	if qty < 0 || price < 0 {
		return 0, nil
	}
	amount := price * qty
	bonus := 2
	for amount > 99 {
		amount -= bonus
	}
	switch tag {
	case "a", "b":
		amount++
	case "c":
		tag = strings.ToUpper(tag)
	}
	return amount, &Line{Name: tag, Qty: qty}
}
"""

RUST = """\
pub fn total(price: i32, qty: i32, tag: Option<u8>) -> i32 {
    if qty < 0 || price < 0 {
        return 0;
    }
    let mut amount = price * qty;
    while amount > 99 {
        amount -= 2;
    }
    let Some(tag) = tag else { return 1; };
    match tag {
        1 | 2 => amount += 1,
        3 => return 0,
        _ => {}
    }
    for step in &[1, 2] {
        amount += step;
    }
    amount
}
"""

C = """\
#include <assert.h>

int total(int price, int qty, int tag) {
  static const int steps[] = {1, 2};
  int amount = price * qty;
  if (qty < 0 || price < 0) return 0;
  while (amount > 99) amount -= steps[0];
  switch (tag) {
    case 1:
    case 2:
      amount += 1;
      break;
    case 3:
      return 0;
  }
  assert(amount >= 0);
  return amount;
}
"""

SHELL = """\
#!/bin/bash
set -eu
die() {
  echo "$1" >&2
  exit 1
}
[ -f "$1" ] || die "no such file"
grep -q 'parts=0' "$1" && { echo empty; exit 1; }
mkdir -p out && cd out
if ! grep -q ran "$1"; then
  echo idle; exit 1
elif [[ -n $2 && $2 -gt 3 ]]; then
  echo many
else
  echo few
fi
case $2 in
  a | b) echo early ;;
  c) echo late ;;
esac
"""

VUE = """\
<template>
  <b v-if="qty > 1">{{ clamp(qty) }}</b>
</template>

<script setup lang="ts">
const { qty } = defineProps<{ qty: number }>();
function clamp(n: number): number {
  if (n > 99) return 99;
  return n;
}
</script>
"""

SAMPLES = {
    "shop.py": PYTHON,
    "shop.js": JAVASCRIPT,
    "shop.ts": JAVASCRIPT,
    "shop.go": GO,
    "shop.rs": RUST,
    "shop.c": C,
    "shop.cpp": C,
    "shop.sh": SHELL,
    "Shop.vue": VUE,
}
