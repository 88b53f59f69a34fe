// The top of the page: the verdict, the traffic and the nodes.
import {colourOf, count, element, number, percent} from './parts.js';

export function verdict({nodes, catalogUp, routers}) {
  const down = nodes.filter(node => !node.up).map(node => node.name).concat(catalogUp ? [] : ['the catalog']);
  return down.length > 0
    ? {bad: true, text: `Down: ${down.join(', ')}`}
    : {bad: false, text: `${count(nodes.length, 'node')} and ${count(routers.length, 'router')} up`};
}

export function drawTraffic({cached, oneNode, severalNodes}) {
  const all = cached + oneNode + severalNodes;
  const share = part => (all === 0 ? '–' : percent(part / all));
  return [
    [number(all), 'statements a second'],
    [share(oneNode), 'need one node'],
    [share(severalNodes), 'need several nodes'],
    [share(cached), 'come from the cache'],
  ].map(([figure, meaning]) => element('div.card', element('span.figure', figure), meaning));
}

export function drawNodes({nodes}) {
  const place = url => url.replace(/^.*@|\/.*$/g, '');
  return nodes.map((node, index) => {
    const card = element(`div.card.node.${node.up ? 'up' : 'down'}`,
      element('strong', node.name),
      element('span.state', node.up ? 'up' : 'down'),
      element('small', [place(node.url), ...(index === 0 ? ['home'] : []), ...node.zones].join(' · ')),
      node.standbys.map(standby => element('small', `Standby ${place(standby.url)}: ${standby.state}`)),
      node.error && element('p.error', node.error));
    card.style.borderLeftColor = colourOf(node.name);
    return card;
  });
}
