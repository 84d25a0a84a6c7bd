import type { Item } from './tree';

/** An item with more children than this begins folded. */
const MOST_UNFOLDED = 25;

export interface Placed {
  item: Item;
  /** From 1; the Application itself has column 0 of row 0. */
  column: number;
  row: number;
  parentRow: number;
  isFolded: boolean;
}

/**
 * Lays the forest out from left to right, in reading order. An item shares its row with its first child, so the
 * Application is always in the top left corner, and no edges cross. `flipped` are those that the user folded or unfolded;
 * without it nothing is folded.
 */
export function layOut(roots: Item[], flipped?: ReadonlySet<string>) {
  const placed: Placed[] = [];
  let [rows, columns] = [0, 1];
  function place(items: Item[], column: number) {
    const parentRow = rows;
    for (const item of items) {
      const isFolded = flipped !== undefined && item.children.length > MOST_UNFOLDED !== flipped.has(item.key);
      placed.push({ item, column, row: rows, parentRow, isFolded });
      columns = Math.max(columns, column + 1);
      if (isFolded || item.children.length === 0) rows++;
      else place(item.children, column + 1);
    }
  }
  place(roots, 1);
  return { placed, rows: Math.max(rows, 1), columns };
}

/** In pixels, at the usual size of text. */
export const NODE = { width: 260, height: 66, columnStep: 300, rowStep: 78 };

export const graphWidth = (columns: number) => (columns - 1) * NODE.columnStep + NODE.width + 24;

/** The SVG path from an item's parent to it. */
export function edgeOf({ column, row, parentRow }: Placed): string {
  const [end, bend] = [column * NODE.columnStep, 8];
  const start = end - (NODE.columnStep - NODE.width);
  const [top, bottom] = [parentRow * NODE.rowStep + NODE.height / 2, row * NODE.rowStep + NODE.height / 2];
  if (row === parentRow) return `M${start} ${top}H${end}`;
  return `M${(start + end) / 2} ${top}V${bottom - bend}q0 ${bend} ${bend} ${bend}H${end}`;
}
