package io.shardwright.advisor.search;

import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.SetMultimap;
import io.shardwright.advisor.judge.Constraints;
import io.shardwright.advisor.profile.Profiler;
import io.shardwright.advisor.profile.TableProfile;
import io.shardwright.advisor.simulation.Demand;
import io.shardwright.advisor.simulation.Demands;
import io.shardwright.advisor.simulation.Forecaster;
import io.shardwright.advisor.simulation.Query;
import io.shardwright.advisor.simulation.Role;
import io.shardwright.advisor.simulation.Simulator;
import io.shardwright.advisor.simulation.Use;
import io.shardwright.advisor.source.Target;
import io.shardwright.core.schema.TableName;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** What the search is given: the tables, which of them are worth sharding, and the work that judges a design. */
final class Problem {
    /** A table with this much of the largest one's rows and bytes is large. */
    private static final double LARGE = 0.4;

    /** A smaller table is worth sharding from this many rows on, if it is written. */
    private static final long SIZEABLE_ROWS = 1_000;

    /** So is a table of any size that takes this share of the statements as writes. */
    private static final double BUSY = 0.02;

    final Profiler profiler;
    final Forecaster forecaster;
    final Simulator simulator;
    final Constraints constraints;
    final ForeignKeys foreignKeys;
    final Demand demand;
    final List<TableProfile> large;

    private final Set<TableName> worthSharding = new HashSet<>();
    private final SetMultimap<TableName, Query> queries = LinkedHashMultimap.create();
    private final SetMultimap<TableName, Demand.Batch> transactions = LinkedHashMultimap.create();

    /** @param shardable the tables that have a usable key, largest first */
    Problem(Forecaster forecaster, Demands demands, Constraints constraints, List<TableProfile> shardable) {
        this.profiler = forecaster.samples().profiler();
        this.forecaster = forecaster;
        this.simulator = forecaster.simulator();
        this.constraints = constraints;
        this.foreignKeys = new ForeignKeys(profiler);
        long mostBytes = shardable.stream().mapToLong(this::bytes).max().orElse(0);
        List<TableProfile> growing = shardable.stream()
                .filter(table -> demands.insertsInto(table.name()))
                .toList();
        // Where all tables are empty, only the workload tells which will be large.
        this.large = mostBytes <= 1 && !growing.isEmpty()
                ? growing
                : shardable.stream()
                        .filter(table -> bytes(table) == mostBytes
                                || (bytes(table) >= LARGE * mostBytes
                                        && table.rows()
                                                >= LARGE * shardable.get(0).rows()))
                        .toList();
        this.demand = demands.ofSchema(large);
        large.forEach(table -> worthSharding.add(table.name()));
        for (Query query : demand.queries()) {
            for (Use use : query.uses()) {
                queries.put(use.table(), query);
                if ((use.writes() || !isPostgres())
                        && profiler.table(use.table()).rows() >= SIZEABLE_ROWS) {
                    worthSharding.add(use.table());
                }
            }
        }
        double total = Query.totalWeight(demand.queries());
        for (TableProfile table : shardable) {
            double writes = queries.get(table.name()).stream()
                    .filter(query -> query.usesOf(table.name()).stream().anyMatch(Use::writes))
                    .mapToDouble(Query::weight)
                    .sum();
            if (writes > BUSY * total) {
                worthSharding.add(table.name());
            }
        }
        for (Demand.Batch batch : demand.transactions()) {
            batch.steps().forEach(step -> step.uses().forEach(use -> transactions.put(use.table(), batch)));
        }
    }

    /** MongoDB has no groups, reference tables or global indexes. */
    boolean isPostgres() {
        return profiler.dataset().target() == Target.POSTGRES;
    }

    /** Whether it is reason enough to make a group. Other tables only join one. */
    boolean isWorthSharding(TableName table) {
        return worthSharding.contains(table);
    }

    /** Never 0, so that empty tables compare by their number. */
    long bytes(TableProfile table) {
        return table.rows() == 0 ? 1 : Math.max(1, table.table().bytes());
    }

    long bytes(Collection<TableName> tables) {
        return tables.stream().map(profiler::table).mapToLong(this::bytes).sum();
    }

    /** The work that a change to these tables can affect. */
    Demand on(Collection<TableName> tables) {
        return new Demand(ofTables(queries, tables), ofTables(transactions, tables));
    }

    private static <T> List<T> ofTables(SetMultimap<TableName, T> work, Collection<TableName> tables) {
        return tables.stream()
                .flatMap(table -> work.get(table).stream())
                .distinct()
                .toList();
    }

    List<TableProfile> largeCopies(CandidateDesign candidate) {
        return large.stream()
                .filter(table -> table.rows() >= SIZEABLE_ROWS && candidate.role(table.name()) == Role.Whole.REFERENCE)
                .toList();
    }

    /** The columns of the global indexes that the table's unique keys need. */
    List<List<String>> uniqueIndexColumns(TableName table, Role.Sharded role) {
        return role.inheritsKey() ? List.of() : constraints.uniqueIndexColumns(profiler.table(table), role.key());
    }
}
