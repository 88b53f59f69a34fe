// Plans: the one that matters now in full, and the latest others in a list.
import {bar, bytes, count, duration, element, groupTitle, most, note, number, rate, table} from './parts.js';

const MOST_LISTED = 5;

/** The buttons of a plan in each state that has any. The first is the usual next step. */
const ORDERS = {
  proposed: [['Approve', 'approve'], ['Cancel', 'cancel']],
  approved: [['Pause', 'pause'], ['Cancel', 'cancel']],
  running: [['Pause', 'pause'], ['Cancel', 'cancel']],
  paused: [['Resume', 'approve'], ['Cancel', 'cancel']],
};

export function drawPlans({plans}) {
  const latest = plans.toReversed();
  const open = latest.filter(plan => plan.state in ORDERS);
  const current = open.find(plan => plan.state !== 'proposed') ?? open[0];
  const others = latest.filter(plan => plan !== current).slice(0, MOST_LISTED);
  const list = table(['Plan', 'State', 'Made'], ['Rows moved'], others.map(plan => [
    `${plan.id}: ${plan.purpose}`,
    [plan.state, plan.note && element('span.note', plan.note)],
    new Date(plan.created).toLocaleString(),
    number(plan.rowsMoved),
  ]), current ? '' : 'There are no plans. A plan moves nothing until it is approved.');
  return current ? [...drawPlan(current), list] : [list];
}

function drawPlan(plan) {
  const buttons = ORDERS[plan.state].map(([label, order]) => {
    const button = element(order === 'approve' ? 'button.primary' : 'button', label);
    button.dataset.path = `plans/${plan.id}/${order}`;
    return button;
  });
  return [
    element('div.title',
      element('h3', `Plan ${plan.id}: ${plan.purpose}`, element(`span.state.${plan.state}`, plan.state)), buttons),
    element('p', `It moves ${bytes(plan.bytes)} in ${count(plan.rows, 'row')}, takes about `
      + `${duration(plan.expectedSeconds)}, and makes a statement wait for about ${number(plan.longestPauseMillis)} ms.`),
    ...(plan.state === 'proposed' ? [] : [
      Object.assign(element('progress'), {max: Math.max(1, plan.rows), value: plan.rowsMoved}),
      note(`${number(plan.rowsMoved)} of about ${count(plan.rows, 'row')} moved`),
    ]),
    ...remarks(plan).map(note),
    element('div.changes', plan.groups.map(drawChange)),
  ];
}

function remarks({note: reason, notes, handover, groups}) {
  return [
    reason,
    handover && `The home role passes to ${handover.to}, with a pause of about ${number(handover.pauseMillis)} ms.`,
    handover?.endsSessions && 'Every client must then connect again.',
    ...groups.flatMap(group => group.jumboKeys.slice(0, MOST_LISTED))
      .map(key => `Key ${key.token} has ${bytes(key.bytes)}, and cannot be split.`),
    ...notes,
  ].filter(Boolean);
}

function drawChange({name, by, skewBefore, skewAfter, nodes}) {
  const highest = most(nodes, node => Math.max(node.before, node.after));
  const amount = by === 'size' ? bytes : rate;
  const side = (node, when) => bar([{width: node[when] / highest, node: node.name, title: when}], when);
  return element('div',
    element('h3', groupTitle(name), element('small',
      `before and after: the highest node goes from ${skewBefore.toFixed(2)} to ${skewAfter.toFixed(2)} of the average`)),
    element('div.bars', nodes.flatMap(node => [
      element('span', node.name),
      element('div', side(node, 'before'), side(node, 'after')),
      element('span.number', `${amount(node.before)} → ${amount(node.after)}`),
    ])));
}
