// Logs in, keeps every panel fresh, and sends the buttons' orders.
import {drawHeat} from './heat.js';
import {drawHot, drawIndexes, drawScattered, drawTenants} from './lists.js';
import {drawNodes, drawTraffic, verdict} from './nodes.js';
import {drawPlans} from './plans.js';
import {drawShards} from './shards.js';

const find = selector => document.querySelector(selector);
const latest = {};

const nodeNames = () => latest.nodes?.nodes.map(node => node.name) ?? [];
const measure = () => find('[name=measure]:checked').value;

/** For each route: the seconds between its readings, and the panels that show it. */
const ROUTES = {
  nodes: [2, {nodes: drawNodes}],
  traffic: [2, {traffic: drawTraffic, scattered: drawScattered}],
  shards: [5, {shards: answer => drawShards(answer, nodeNames(), measure())}],
  heat: [5, {heat: drawHeat}],
  plans: [1, {plans: drawPlans}],
  hot: [3, {hot: drawHot}],
  tenants: [10, {tenants: drawTenants}],
  indexes: [3, {indexes: drawIndexes}],
};

async function call(method, path, headers = {}) {
  const response = await fetch(`api/${path}`, {method, headers: {'X-Shardwright': '1', ...headers}})
    .catch(() => Promise.reject(new Error('The router does not answer.')));
  if (response.status === 401) {
    showLogin(true);
  }
  const answer = response.status === 204 ? {} : await response.json();
  return response.ok ? answer : Promise.reject(new Error(answer.error));
}

function showLogin(shown) {
  find('#login').hidden = !shown;
  find('main').hidden = find('#log-out').hidden = find('#verdict').hidden = find('#database').hidden = shown;
}

function showVerdict({bad, text}) {
  Object.assign(find('#verdict'), {textContent: text, className: bad ? 'bad' : ''});
}

/** A panel that holds the user's selection stays as it is, so that a command can be copied. */
function draw(route) {
  for (const [panel, parts] of Object.entries(ROUTES[route][1])) {
    const body = find(`#${panel} .body`);
    if (getSelection().isCollapsed || !getSelection().containsNode(body, true)) {
      body.replaceChildren(...parts(latest[route]));
    }
  }
}

async function refresh(route) {
  let failure = '';
  try {
    const answer = await call('GET', route);
    if (JSON.stringify(answer) !== JSON.stringify(latest[route])) {
      latest[route] = answer;
      draw(route);
    }
  } catch (error) {
    failure = error.message;
  }
  Object.keys(ROUTES[route][1]).forEach(panel => (find(`#${panel} > .error`).textContent = failure));
  if (route === 'nodes') {
    showVerdict(failure ? {bad: true, text: failure} : verdict(latest.nodes));
    find('#database').textContent = latest.nodes?.database ?? '';
  }
}

/** A slow answer is asked for less often. */
async function poll(route) {
  const start = Date.now();
  if (!find('main').hidden && !document.hidden) {
    await refresh(route);
  }
  setTimeout(poll, Math.max(1000 * ROUTES[route][0], 2 * (Date.now() - start)), route);
}

async function begin() {
  await refresh('nodes');
  if (find('#login').hidden) {
    showLogin(false);
    Object.keys(ROUTES).forEach(refresh);
  }
}

find('#login').onsubmit = async event => {
  event.preventDefault();
  const {role, password} = event.target.elements;
  const credentials = btoa(String.fromCharCode(...new TextEncoder().encode(`${role.value}:${password.value}`)));
  password.value = '';
  try {
    await call('POST', 'session', {Authorization: `Basic ${credentials}`});
    find('#login .error').textContent = '';
    find('#login').hidden = true;
    await begin();
  } catch (error) {
    find('#login .error').textContent = error.message;
  }
};

find('#log-out').onclick = () => call('DELETE', 'session').finally(() => location.reload());
find('#shards').onchange = () => latest.shards && draw('shards');

find('#plans').onclick = async ({target: button}) => {
  if (button.dataset.path) {
    button.disabled = true;
    const [className, textContent] = await call('POST', button.dataset.path).then(
      plan => ['note', plan.state === 'unneeded' ? 'The nodes are even already.' : ''],
      error => ['error', error.message]);
    Object.assign(find('#answer'), {className, textContent});
    button.disabled = false;
    await refresh('plans');
  }
};

await begin();
Object.entries(ROUTES).forEach(([route, [seconds]]) => setTimeout(poll, 1000 * seconds, route));
