// The heat map: key ranges from top to bottom, time from left to right, and each range's node at the left edge.
import {colourOf, duration, element, groupTitle, most, note, number} from './parts.js';

const FEWEST_STEPS = 24;

export function drawHeat({stepSeconds, groups}) {
  return groups.length === 0
    ? [note('No table is sharded yet.')]
    : groups.flatMap(group => drawGroup(group, stepSeconds));
}

function drawGroup({name, ranges}, stepSeconds) {
  const steps = Math.max(FEWEST_STEPS, ranges[0].load.length);
  const loadAt = (range, step) => range.load[step - steps + range.load.length];
  const highest = most(ranges, range => most(range.load, load => load));
  const picture = paint(ranges, steps, (range, step) => shade(loadAt(range, step), highest));
  picture.onmousemove = event => {
    const range = ranges[Math.floor(ranges.length * event.offsetY / picture.clientHeight)];
    const load = range && loadAt(range, Math.floor(steps * event.offsetX / picture.clientWidth));
    picture.title = load === undefined ? ''
      : `From ${range.lower} to ${range.upper}, on ${range.nodes.join(', ')}\n${number(load)} statements a second`;
  };
  return [
    element('h3', groupTitle(name), element('small',
      highest === 0 ? 'no statements' : `darkest is ${number(highest)} statements a second on one shard`)),
    element('div.map',
      paint(ranges, 1, range => (range.nodes.length === 1 ? colourOf(range.nodes[0]) : '#9aa5b1')),
      picture,
      element('div.axis',
        element('span', `${duration(steps * stepSeconds)} ago`),
        element('span', 'keys from top to bottom, their node at the left'),
        element('span', 'now'))),
  ];
}

/** One pixel for each cell; the style sheet stretches it. */
function paint(ranges, columns, colour) {
  const canvas = Object.assign(element('canvas'), {width: columns, height: ranges.length});
  const brush = canvas.getContext('2d');
  ranges.forEach((range, row) => {
    for (let column = 0; column < columns; column++) {
      brush.fillStyle = colour(range, column);
      brush.fillRect(column, row, 1, 1);
    }
  });
  return canvas;
}

/** The root keeps ordinary load visible beside a hot key's. */
function shade(load, highest) {
  if (!load) {
    return load === undefined ? '#f5f7fa' : '#fffdf5';
  }
  const heat = Math.sqrt(load / highest);
  return `hsl(${50 - 50 * heat} 90% ${94 - 62 * heat}%)`;
}
