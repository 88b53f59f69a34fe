// What all panels are made of. Text from the cluster only ever becomes a text node or a property, never markup.

const COLOURS = ['#0072b2', '#e69f00', '#009e73', '#cc79a7', '#56b4e9', '#d55e00', '#7a68a6', '#8c8c3c'];

/** @param {string} selector a tag, followed by classes, as in "div.card.node" */
export function element(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children.flat().filter(child => child != null));
  return made;
}

export const note = text => element('p.note', text);

/** A node keeps its number, and so its colour. */
export const colourOf = node => COLOURS[(Number(node.match(/\d+$/)) - 1) % COLOURS.length];

/** @param {{width: number, node: string, title: string}[]} segments whose widths are shares of the whole bar */
export function bar(segments, kind = 'plain') {
  return element(`div.bar.${kind}`, segments.map(({width, node, title}) => {
    const segment = Object.assign(element('i'), {title});
    Object.assign(segment.style, {width: `${100 * (width || 0)}%`, background: colourOf(node)});
    return segment;
  }));
}

/** @param texts the headings of the first columns; @param numbers those of the rest */
export function table(texts, numbers, rows, whenEmpty) {
  const row = (tag, cells) =>
    element('tr', cells.map((cell, column) => element(column < texts.length ? tag : `${tag}.number`, cell)));
  return rows.length === 0 ? note(whenEmpty) : element('div.scroll', element('table',
    element('thead', row('th', [...texts, ...numbers])),
    element('tbody', rows.map(cells => row('td', cells)))));
}

export const number = value => value.toLocaleString('en', {maximumFractionDigits: value < 10 ? 1 : 0});
export const percent = share => `${share > 0.99 ? Math.floor(1000 * share) / 10 : number(100 * share)}%`;
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? '' : 's'}`;
export const rate = value => `${number(value)}/s`;
export const sum = (items, measure) => items.reduce((total, item) => total + measure(item), 0);
export const most = (items, measure) => items.reduce((highest, item) => Math.max(highest, measure(item)), 0);

export function bytes(value) {
  const unit = Math.min(4, Math.floor(Math.log2(Math.max(1, value)) / 10));
  return `${number(value / 1024 ** unit)} ${['B', 'kB', 'MB', 'GB', 'TB'][unit]}`;
}

export function duration(seconds) {
  return seconds < 120 ? `${number(seconds)} s`
    : seconds < 7200 ? `${number(seconds / 60)} min` : `${number(seconds / 3600)} h`;
}

export const groupTitle = name => name.replace(/^index:(.*):[^:]*$/, 'Index $1');
