package io.shardwright.advisor.simulation;

import io.shardwright.advisor.advice.Forecast.Reach;
import io.shardwright.advisor.profile.RowSample;
import io.shardwright.advisor.profile.TableProfile;
import io.shardwright.advisor.simulation.Role.Group;
import io.shardwright.advisor.simulation.Role.Sharded;
import io.shardwright.advisor.workload.Condition;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.key.Token;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.prune.KeyCondition;
import io.shardwright.core.prune.Pruner;
import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.TableName;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;

/** Sends accesses to a given number of nodes with the router's own placements and pruner, and remembers the results. */
final class Routes {
    /** With fewer rows, the latest say less of where a hash will send new ones than all of them do. */
    private static final int FEWEST_FOR_A_TREND = 200;

    private final Samples samples;
    private final List<String> nodes;
    private final Map<String, Integer> positions = new HashMap<>();
    private final Map<Group, ShardMap> maps = new HashMap<>();
    private final Map<Case, Spread> spreads = new HashMap<>();
    private final Map<Case, Spread> rowSpreads = new HashMap<>();
    private final Map<Case, Spread> insertSpreads = new HashMap<>();

    /** A table or an access, under a key and a map. */
    private record Case(Object subject, ShardKey key, Group group) {}

    Routes(Samples samples, int nodeCount) {
        this.samples = samples;
        this.nodes = names(nodeCount);
        nodes.forEach(name -> positions.put(name, positions.size()));
    }

    /** As a cluster names its nodes, since a ring and rendezvous hashing depend on the names. */
    static List<String> names(int count) {
        return IntStream.rangeClosed(1, count)
                .mapToObj(number -> "node" + number)
                .toList();
    }

    ShardMap map(Group group) {
        return maps.computeIfAbsent(group, drawn -> {
            KeyedRows lead = samples.rows(group.lead(), group.key());
            return lead.map(group, nodes, lead.size());
        });
    }

    /** Where an access goes without the help of a global index. */
    Spread of(Use use, Sharded role) {
        ForeignKey key = role.inheritedThrough().orElse(null);
        if (key != null) {
            boolean knowsParent = use.inserts() || use.fixedFields().containsAll(key.columns());
            return knowsParent ? rows(use.table(), role) : Spread.onAllNodes(nodes.size());
        }
        if (samples.profiler().table(use.table()).sample().size() == 0) {
            return use.inserts() || use.fixedFields().contains(role.firstField())
                    ? Spread.onAnyNode(nodes.size())
                    : Spread.onAllNodes(nodes.size());
        }
        if (use.inserts()) {
            return inserts(use.table(), role);
        }
        return spreads.computeIfAbsent(new Case(use, role.key(), role.group()), unknown -> prune(use, role));
    }

    private Spread prune(Use use, Sharded role) {
        ShardMap map = map(role.group());
        Pruner pruner = new Pruner(samples.target().tokenizer(role.key()), map);
        Draws draws = samples.draws(use, role.key());
        double[] visits = new double[nodes.size()];
        double[] parts = new double[nodes.size()];
        double single = 0;
        double all = 0;
        double meanNodes = 0;
        for (Map.Entry<KeyCondition, Double> draw : draws.shares().entrySet()) {
            Set<String> reached =
                    samples.target().nodes(pruner, draw.getKey(), use.access().broadcasts());
            int count = Math.max(1, reached.size());
            double share = draw.getValue();
            single += count == 1 ? share : 0;
            all += count > 1 && count == map.nodes().size() ? share : 0;
            meanNodes += share * count;
            for (String node : reached.isEmpty() ? nodes.subList(0, 1) : reached) {
                visits[position(node)] += share;
                parts[position(node)] += share / count;
            }
        }
        double logged = use.loggedRuns() == 0 ? 0 : Spread.chance(nodes.size(), use.loggedRuns());
        double noise = (1 - all)
                * (draws.step()
                        + draws.drawnShare() * sampleNoise(samples.profiler().table(use.table()))
                        + (1 - draws.drawnShare()) * logged);
        return new Spread(
                visits, parts, new Reach(single, Math.max(0, 1 - single - all), all, meanNodes), noise, false);
    }

    /** The nodes that one real run reaches; none if it does not show its key. */
    Set<String> nodesOf(Use use, Sharded role, Condition run) {
        if (role.inheritsKey() || samples.profiler().table(use.table()).sample().size() == 0) {
            return Set.of();
        }
        Pruner pruner = new Pruner(samples.target().tokenizer(role.key()), map(role.group()));
        return samples.draws(use, role.key())
                .ofRealRun(run)
                .map(condition ->
                        samples.target().nodes(pruner, condition, use.access().broadcasts()))
                .orElse(Set.of());
    }

    /** Where a table's rows lie. One that inherits its key is taken to follow the rows of its group. */
    Spread rows(TableName table, Sharded role) {
        TableName source = role.inheritsKey() ? role.group().lead() : table;
        ShardKey key = role.inheritsKey() ? role.group().key() : role.key();
        return rowSpreads.computeIfAbsent(new Case(source, key, role.group()), unknown -> {
            KeyedRows rows = samples.rows(source, key);
            return rows.size() == 0
                    ? Spread.onAnyNode(nodes.size())
                    : Spread.onOneNode(shares(rows, 0, rows.size(), map(role.group())), sampleNoise(rows.table()));
        });
    }

    /** Where new rows go: the latest rows, on a map drawn before they came. */
    Spread inserts(TableName table, Sharded role) {
        KeyedRows rows = samples.rows(table, role.key());
        if (rows.size() < (role.key().startsHashed() ? FEWEST_FOR_A_TREND : 2) || rows.isLoadedInKeyOrder()) {
            return rows(table, role);
        }
        return insertSpreads.computeIfAbsent(new Case(table, role.key(), role.group()), unknown -> {
            int first = rows.firstRecentRow();
            Spread latest = Spread.onOneNode(
                    window(rows, first, rows.size(), role.group()), Spread.chance(nodes.size(), rows.size() - first));
            return latest.busiestPart() - 1.0 / nodes.size() > latest.noise() ? latest.wandering() : latest;
        });
    }

    /** Each node's share of a window of arrivals, on a map drawn from the rows before it. */
    double[] window(KeyedRows rows, int start, int end, Group group) {
        return shares(rows, start, end, rows.map(group, nodes, rows.isLoadedInKeyOrder() ? rows.size() : start));
    }

    private double[] shares(KeyedRows rows, int start, int end, ShardMap map) {
        double[] shares = new double[nodes.size()];
        Shard shard = map.shards().get(0);
        int node = position(shard.node());
        // In token order, most rows are in the shard of the row before.
        for (int rank = 0; rank < rows.size(); rank++) {
            int row = rows.rowAt(rank);
            if (row >= start && row < end) {
                Token token = rows.token(row);
                if (token.compareTo(shard.upper()) >= 0) {
                    shard = map.shardFor(token);
                    node = position(shard.node());
                }
                shares[node] += 1.0 / (end - start);
            }
        }
        return shares;
    }

    /** Nothing, once the sample is the whole table. */
    private double sampleNoise(TableProfile table) {
        RowSample sample = table.sample();
        return Spread.chance(nodes.size(), sample.size()) * Math.sqrt(1 - sample.fraction());
    }

    private int position(String node) {
        return Objects.requireNonNull(positions.get(node));
    }
}
