// Assigns each node of a graph a grid cell: a stage along the flow, and a track across it.
// A node's inputs always come before it.

function assignStages(nodes) {
  const stages = [];
  for (const { inputs = [] } of nodes) stages.push(Math.max(-1, ...inputs.map((i) => stages[i])) + 1);
  // A branch that joins late starts late, which keeps its edges short.
  for (let i = nodes.length - 1; i >= 0; i--) {
    const readers = stages.filter((_, reader) => nodes[reader].inputs?.includes(i));
    if (readers.length) stages[i] = Math.min(...readers) - 1;
  }
  return stages;
}

// Returns each node's cell, and each edge as the cells it passes through.
// An edge that skips stages occupies a cell in each, so it never runs behind a node.
export function computeLayout(nodes) {
  const cells = assignStages(nodes).map((stage) => ({ stage, from: [] }));
  const allCells = [...cells];
  const edges = nodes.flatMap(({ inputs = [] }, to) =>
    inputs.map((from) => {
      const path = [cells[from]];
      for (let stage = cells[from].stage + 1; stage < cells[to].stage; stage++) {
        path.push({ stage, from: [path.at(-1)] });
        allCells.push(path.at(-1));
      }
      cells[to].from.push(path.at(-1));
      return { from, path: [...path, cells[to]] };
    }),
  );
  const stages = Math.max(...allCells.map((cell) => cell.stage)) + 1;
  for (let stage = 0; stage < stages; stage++) {
    const stageCells = allCells.filter((cell) => cell.stage === stage);
    // A source is positioned next to the branch that it joins.
    const findJoinPartner = (source) => allCells.find((cell) => cell.from.includes(source))?.from.find((input) => input.from.length);
    const preferredTrack = (cell) => {
      if (cell.from.length) return Math.min(...cell.from.map((input) => input.track));
      return findJoinPartner(cell) ? preferredTrack(findJoinPartner(cell)) + 0.5 : allCells.length;
    };
    let nextFreeTrack = 0;
    for (const cell of stageCells.sort((a, b) => preferredTrack(a) - preferredTrack(b))) {
      cell.track = cell.from.length ? Math.max(nextFreeTrack, preferredTrack(cell)) : nextFreeTrack;
      nextFreeTrack = cell.track + 1;
    }
  }
  return { cells, edges, stages, tracks: Math.max(...allCells.map((cell) => cell.track)) + 1 };
}
