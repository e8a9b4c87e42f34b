// Rates are averaged over a few seconds, so that input that arrives once a second does not make them flicker.
const windowMs = 4000;

// Rates turns the counts of successive statuses into rows per second.
export class Rates {
  #samples = new Map();

  // Sets the rate of each table and each node of a current version. It is null for the first sample.
  annotate(status) {
    const previous = this.#samples;
    this.#samples = new Map();
    const sampleRate = (key, total) => {
      const old = previous.get(key) ?? [];
      // A count that decreased has been reset.
      const kept = old.at(-1)?.total > total ? [] : old.filter(({ at }) => at < status.now && at >= status.now - windowMs);
      this.#samples.set(key, [...kept, { at: status.now, total }]);
      return kept.length ? ((total - kept[0].total) * 1000) / (status.now - kept[0].at) : null;
    };
    for (const table of status.tables) table.rate = sampleRate(table.name, table.end);
    for (const { name, status: state, versions: [current] } of status.graphs) {
      current?.nodes.forEach((node, i) => {
        node.rate = state === "running" ? sampleRate(`${name}/${current.number}/${i}`, node.rowsOut) : 0;
      });
    }
  }
}
