// SPDX-License-Identifier: MIT
// The JavaScript that the workers run. Its four tests are of the kinds that browsers' benchmarks
// have: objects and garbage, text, floating point, and integers.
#ifndef SPIDERMONKEY_SCRIPT_H
#define SPIDERMONKEY_SCRIPT_H

#define JAVASCRIPT(...) #__VA_ARGS__

// clang-format off
static const char script[] = JAVASCRIPT(
  function work(number, rounds) {
    let state = number + 1;
    const random = () => (state = Math.imul(state, 1664525) + 1013904223 | 0) >>> 16;

    function trees() {
      const add = (node, key) =>
          !node ? {key, low: null, high: null} :
          key < node.key ? {key: node.key, low: add(node.low, key), high: node.high} :
                           {key: node.key, low: node.low, high: add(node.high, key)};
      const depths = (node, depth) =>
          node ? depth + depths(node.low, depth + 1) + depths(node.high, depth + 1) : 0;
      let root = null;
      for (let i = 0; i < 1000; i++) root = add(root, random());
      return depths(root, 1);
    }

    function text() {
      const rows = Array.from({length: 200}, () => ({id: random(), name: random().toString(36)}));
      const sorted = JSON.parse(JSON.stringify(rows)).sort((a, b) => a.id - b.id);
      return sorted.map(row => row.name).join(" ").replace(/[aeiou][0-9]+/g, "").length;
    }

    function springs() {
      const places = Float64Array.from({length: 100}, random), speeds = new Float64Array(100);
      for (let step = 0; step < 200; step++) {
        for (let i = 1; i < 99; i++) speeds[i] += (places[i - 1] + places[i + 1]) / 8 - places[i] / 4;
        for (let i = 1; i < 99; i++) places[i] += speeds[i];
      }
      return Math.round(places[50]);
    }

    function bits() {
      let sum = ~0;
      for (let i = 0; i < 4000; i++) {
        sum ^= random() & 255;
        for (let bit = 0; bit < 8; bit++) sum = sum >>> 1 ^ (sum & 1 ? 0xedb88320 : 0);
      }
      return sum;
    }

    let sum = 0;
    for (let round = 0; round < rounds; round++) {
      for (const test of [trees, text, springs, bits]) sum = Math.imul(sum, 31) + test() | 0;
    }
    return sum;
  }

  function report(number, rounds) {
    const shared = new Int32Array(getSharedObject());
    Atomics.add(shared, 1, work(number, rounds));
    Atomics.add(shared, 0, 1);
    Atomics.notify(shared, 0);
  }

  const [workers, rounds] = scriptArgs.map(Number);
  const shared = new Int32Array(new SharedArrayBuffer(8));
  setSharedObject(shared.buffer);
  for (let i = 0; i < workers; i++) evalInWorker([work, report, "report(", i, ",", rounds, ")"].join(" "));
  if (!workers) report(0, rounds);
  for (let done; (done = Atomics.load(shared, 0)) < workers;) Atomics.wait(shared, 0, done);
  print(workers, "workers, with the checksum", (shared[1] >>> 0).toString(16));
);
// clang-format on

#endif
