package io.shardwright.advisor.simulation;

import com.google.common.collect.Lists;
import io.shardwright.advisor.advice.Forecast.Reach;
import io.shardwright.advisor.profile.Profiler;
import io.shardwright.advisor.simulation.Role.Sharded;
import io.shardwright.advisor.simulation.Role.Whole;
import io.shardwright.advisor.workload.QueryPattern;
import io.shardwright.advisor.workload.Transaction;
import io.shardwright.core.schema.TableName;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Charges a workload to a number of nodes by the {@link Costs}.
 *
 * <p>A statement is cut into fragments as the router cuts it. Accesses to one group whose keys are equal make one
 * fragment, as do all accesses to the home node's tables, and reference tables are read wherever the rest runs. With
 * several fragments, the home node gathers their rows and finishes the statement.
 */
public final class Simulator {
    private final Profiler profiler;
    private final Routes routes;
    private final int nodes;
    private final Spread home;
    private final Spread anyNode;
    private final Spread allNodes;

    /** Accesses that run together, and go where the most selective of them goes. */
    private static final class Fragment {
        final List<Use> uses = new ArrayList<>();
        final Role role;
        Use guide;
        Spread spread;

        Fragment(Use use, Role role, Spread spread) {
            this.role = role;
            this.guide = use;
            this.spread = spread;
            uses.add(use);
        }

        boolean writes() {
            return uses.stream().anyMatch(Use::writes);
        }

        double rows() {
            return uses.stream().mapToDouble(Use::rows).min().orElseThrow();
        }
    }

    Simulator(Samples samples, int nodes) {
        this.profiler = samples.profiler();
        this.routes = new Routes(samples, nodes);
        this.nodes = nodes;
        this.home = Spread.onHome(nodes);
        this.anyNode = Spread.onAnyNode(nodes);
        this.allNodes = Spread.onAllNodes(nodes);
    }

    public int nodes() {
        return nodes;
    }

    Routes routes() {
        return routes;
    }

    public Load load(Demand demand, Function<TableName, Role> roles) {
        Load load = new Load(nodes);
        for (Query query : demand.queries()) {
            charge(query, roles, load);
            load.endStatement();
        }
        for (Demand.Batch batch : demand.transactions()) {
            charge(batch, roles, load);
            load.endStatement();
        }
        return load;
    }

    /** How many nodes a statement reaches. Fragments are taken to fall on nodes independently. */
    Reach reach(Query query, Function<TableName, Role> roles) {
        List<Spread> spreads = spreads(query, roles);
        if (spreads.size() == 1) {
            return spreads.get(0).reach();
        }
        double single = chanceOfOneNode(spreads);
        double all = spreads.stream()
                .mapToDouble(spread -> spread.reach().all())
                .max()
                .orElseThrow();
        double meanNodes = Arrays.stream(visits(spreads)).sum();
        return new Reach(single, Math.max(0, 1 - single - all), all, meanNodes);
    }

    /** For each node, the share of a statement's runs that reach it. */
    double[] visits(Query query, Function<TableName, Role> roles) {
        return visits(spreads(query, roles));
    }

    private List<Spread> spreads(Query query, Function<TableName, Role> roles) {
        List<Fragment> fragments = fragments(query, roles);
        return fragments.isEmpty() ? List.of(anyNode) : Lists.transform(fragments, fragment -> fragment.spread);
    }

    private double[] visits(List<Spread> spreads) {
        double[] visits = new double[nodes];
        for (Spread spread : spreads) {
            Arrays.setAll(visits, node -> 1 - (1 - visits[node]) * (1 - Math.min(1, spread.visits()[node])));
        }
        return visits;
    }

    /** Whether a statement joins rows that do not live together. */
    public boolean gathers(Query query, Function<TableName, Role> roles) {
        return fragments(query, roles).size() > 1;
    }

    /** The share of a transaction's runs that use more than one node: counted, if a log shows enough of them. */
    double spanning(Demand.Batch batch, Function<TableName, Role> roles) {
        List<List<Transaction.Statement>> runs = batch.transaction().runs();
        if (runs.size() >= QueryPattern.FEWEST_TELLING_RUNS) {
            long spanning =
                    runs.stream().filter(run -> spans(batch, run, roles)).count();
            return (double) spanning / runs.size();
        }
        List<Spread> places = places(batch, roles, false);
        return places.isEmpty() ? 0 : 1 - chanceOfOneNode(places);
    }

    private boolean spans(Demand.Batch batch, List<Transaction.Statement> run, Function<TableName, Role> roles) {
        Set<String> reached = new HashSet<>();
        for (Transaction.Statement statement : run) {
            Query step = batch.step(statement.pattern()).orElseThrow();
            for (Fragment fragment : fragments(step, roles)) {
                Use use = fragment.guide;
                if (fragment.spread.reach().single() == 0) {
                    return true;
                }
                reached.addAll(
                        roles.apply(use.table()) instanceof Sharded role
                                ? routes.nodesOf(
                                        use, role, statement.conditions().get(use.position()))
                                : Routes.names(1));
            }
        }
        return reached.size() > 1;
    }

    private void charge(Query query, Function<TableName, Role> roles, Load load) {
        double rows = query.pattern().limit() == null
                ? Double.MAX_VALUE
                : query.pattern().limit();
        for (Use use : query.uses()) {
            rows = roles.apply(use.table()) == Whole.IGNORED ? rows : Math.min(rows, use.rows());
        }
        List<Fragment> fragments = fragments(query, roles);
        boolean writes = fragments.stream().anyMatch(Fragment::writes);
        double weight = query.weight();
        double rowWork = Costs.ofRows(rows);
        load.addAlone(weight * (Costs.STATEMENT + rowWork + (writes ? Costs.WRITE : 0)));
        if (fragments.isEmpty()) {
            load.addOnEach(anyNode, weight * (Costs.STATEMENT + rowWork), false);
        }
        for (Fragment fragment : fragments) {
            load.addOnEach(fragment.spread, weight * Costs.STATEMENT, writes);
            load.addDivided(fragment.spread, weight * rowWork / fragments.size(), writes);
            if (fragment.writes()) {
                chargeWrite(fragment, roles, weight, load);
            }
        }
        if (fragments.size() > 1) {
            double gathered = fragments.stream().mapToDouble(Fragment::rows).sum();
            load.addOnEach(home, weight * (Costs.STATEMENT + Costs.ofRows(gathered)), writes);
        }
    }

    private void chargeWrite(Fragment fragment, Function<TableName, Role> roles, double weight, Load load) {
        Spread spread = fragment.spread;
        if (fragment.role == Whole.REFERENCE) {
            load.addOnEach(spread, weight * Costs.WRITE, true);
        } else {
            load.addDivided(spread, weight * Costs.WRITE, true);
        }
        int furtherWrites = 0;
        for (Use use : fragment.uses) {
            if (use.writes() && roles.apply(use.table()) instanceof Sharded role) {
                furtherWrites += use.changes(role.key().names()) ? 1 : 0;
                for (List<String> index : role.indexes()) {
                    furtherWrites += use.access().changedFields().isEmpty() || use.changes(index) ? 1 : 0;
                }
            }
        }
        // A row that changes its key, or its entry in a global index, is written on a second node.
        load.addOnEach(anyNode, weight * furtherWrites * (Costs.STATEMENT + Costs.WRITE + Costs.PREPARE), true);
        List<Spread> parents = fragment.uses.stream()
                .flatMap(use -> parentsElsewhere(use, roles))
                .toList();
        parents.forEach(parent -> load.addOnEach(parent, weight * (Costs.STATEMENT + Costs.PREPARE), true));
        double preparing =
                furtherWrites > 0 || !parents.isEmpty() ? 1 : spread.reach().all();
        load.addOnEach(spread, weight * preparing * Costs.PREPARE, true);
    }

    /** Where a write locks the parents that its foreign keys have outside its own group. */
    private Stream<Spread> parentsElsewhere(Use use, Function<TableName, Role> roles) {
        Role own = roles.apply(use.table());
        return profiler.table(use.table()).table().foreignKeys().stream()
                .filter(key -> use.inserts() || (use.writes() && use.changes(key.columns())))
                .map(key -> roles.apply(key.target()))
                .filter(parent -> parent instanceof Sharded theirs
                        ? !(own instanceof Sharded ours && ours.group().equals(theirs.group()))
                        : parent == Whole.HOME && own instanceof Sharded)
                .map(parent -> parent == Whole.HOME ? home : anyNode);
    }

    /** The second phase of a commit whose statements each wrote one node, but not the same one. */
    private void charge(Demand.Batch batch, Function<TableName, Role> roles, Load load) {
        List<Spread> written = places(batch, roles, true);
        if (written.size() > 1) {
            double work = batch.transaction().weight() * (1 - chanceOfOneNode(written)) * Costs.PREPARE;
            written.stream()
                    .filter(spread -> spread.reach().all() == 0)
                    .forEach(spread -> load.addOnEach(spread, work, true));
        }
    }

    /** Where a transaction goes: once for each key that it names, and once for each statement that names none. */
    private List<Spread> places(Demand.Batch batch, Function<TableName, Role> roles, boolean onlyWrites) {
        Map<Object, Spread> places = new HashMap<>();
        for (int step = 0; step < batch.steps().size(); step++) {
            for (Fragment fragment : fragments(batch.steps().get(step), roles)) {
                if (onlyWrites && !fragment.writes()) {
                    continue;
                }
                Object place = fragment.role;
                if (roles.apply(fragment.guide.table()) instanceof Sharded role) {
                    boolean targeted = fragment.spread.reach().single() >= 0.5;
                    if (targeted && role.inheritsKey() && !places.isEmpty()) {
                        continue; // its rows follow a parent, which an earlier step is taken to have named
                    }
                    place = targeted
                            ? List.of(role.group(), batch.valueOf(step, fragment.guide, role.firstField()))
                            : fragment;
                }
                places.putIfAbsent(place, fragment.spread);
            }
        }
        return List.copyOf(places.values());
    }

    private double chanceOfOneNode(List<Spread> spreads) {
        double chance = 0;
        for (int node = 0; node < nodes; node++) {
            double together = 1;
            for (Spread spread : spreads) {
                together *= spread.reach().single() * spread.parts()[node];
            }
            chance += together;
        }
        return Math.min(1, chance);
    }

    private List<Fragment> fragments(Query query, Function<TableName, Role> roles) {
        List<Fragment> fragments = new ArrayList<>(2);
        for (Use use : query.uses()) {
            Role role = roles.apply(use.table());
            if (role == Whole.IGNORED || (role == Whole.REFERENCE && !use.writes())) {
                continue;
            }
            Fragment joined = new Fragment(use, role, spread(use, role));
            for (Fragment other : List.copyOf(fragments)) {
                if (other.uses.stream().anyMatch(member -> runTogether(query, use, member, roles))) {
                    fragments.remove(other);
                    joined.uses.addAll(other.uses);
                    if (other.spread.reach().meanNodes()
                            <= joined.spread.reach().meanNodes()) {
                        joined.guide = other.guide;
                        joined.spread = other.spread;
                    }
                }
            }
            fragments.add(joined);
        }
        return fragments;
    }

    private Spread spread(Use use, Role role) {
        if (!(role instanceof Sharded sharded)) {
            return role == Whole.HOME ? home : allNodes;
        }
        Spread spread = routes.of(use, sharded);
        for (List<String> index : sharded.indexes()) {
            if (!use.inserts() && use.fixedFields().containsAll(index)) {
                Spread indexed = Spread.throughIndex(nodes, use.rows());
                spread = indexed.reach().meanNodes() < spread.reach().meanNodes() ? indexed : spread;
            }
        }
        return spread;
    }

    private static boolean runTogether(Query query, Use one, Use other, Function<TableName, Role> roles) {
        Role role = roles.apply(one.table());
        Role otherRole = roles.apply(other.table());
        if (!(role instanceof Sharded first) || !(otherRole instanceof Sharded second)) {
            return role.equals(otherRole);
        }
        return first.group().equals(second.group())
                && (query.equates(one, first.key().names(), other, second.key().names())
                        || joinsParent(query, one, first, other)
                        || joinsParent(query, other, second, one));
    }

    /** Once a table has inherited its key, its joins with its parent are expected to use it. */
    private static boolean joinsParent(Query query, Use child, Sharded role, Use parent) {
        return role.inheritedThrough()
                .filter(key -> key.target().equals(parent.table())
                        && query.equates(child, key.columns(), parent, key.targetColumns()))
                .isPresent();
    }
}
