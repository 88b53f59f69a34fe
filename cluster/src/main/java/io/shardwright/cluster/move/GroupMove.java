package io.shardwright.cluster.move;

import com.google.common.collect.Comparators;
import com.google.common.collect.Iterators;
import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.metadata.KeyedTable;
import io.shardwright.cluster.metadata.TokenSample;
import io.shardwright.cluster.move.RowStream.Amount;
import io.shardwright.cluster.node.LockWaits;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.node.TableSize;
import io.shardwright.cluster.owner.AlwaysEnabledCode;
import io.shardwright.cluster.owner.GeneratedValues;
import io.shardwright.cluster.owner.TableCode;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.TokenRange;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.design.Obstacle;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Brings a group's rows to the owners that a map names, slice by slice.
 *
 * <p>Slices become entries of the source's list before they move, so a client waits for its own slice and no other. A
 * few are cut at a time, and joined again on the target, so the lists stay short and the size follows the measured rate.
 */
final class GroupMove {
    private static final int MOST_SLICES_CUT_AHEAD = 16;
    private static final long ROWS_BEFORE_ANALYZE = 2_000;
    private static final long SMALL_TABLE_BYTES = 4 << 20;
    private static final String PREPARED = "SELECT gid FROM pg_prepared_xacts"
            + " WHERE database = current_database() AND starts_with(gid, 'shardwright')";

    private record Leg(String source, String target) {}

    private final Maintenance maintenance;
    private final Group group;
    private final Holdings holdings;
    private final Pace pace;
    private final Progress progress;

    private List<KeyedTable> tables = List.of();
    private long version;
    private boolean stopped;
    private long expectedRows;
    private Amount moved = Amount.NONE;
    private Duration longestPause = Duration.ZERO;

    /** @param group with the map to reach */
    GroupMove(Maintenance maintenance, Group group, Holdings holdings, Pace pace, Progress progress) {
        this.maintenance = maintenance;
        this.group = group;
        this.holdings = holdings;
        this.pace = pace;
        this.progress = progress;
    }

    Reshaper.Result run() {
        readTables();
        refuseToChangeValues();
        boolean finished = false;
        while (!finished && !stopped) {
            finished = holdings.separate(group.map(), this::goOn) && moveAll();
        }
        if (finished && moved.rows() > 0) {
            progress.report(task(), moved.rows(), moved.rows());
        }
        return new Reshaper.Result(finished, moved.rows(), moved.bytes(), longestPause);
    }

    /** Lets DDL through. It says no if the pace does, and if DDL has changed the tables so that all must start afresh. */
    private boolean goOn() {
        long seen = maintenance.allowSchemaChanges(() -> stopped = !pace.proceed(moved.rows(), moved.bytes()));
        if (stopped || seen == version) {
            return !stopped;
        }
        List<KeyedTable> before = tables;
        readTables();
        return tables.equals(before);
    }

    private void readTables() {
        ClusterSchema current = ClusterSchema.read(maintenance.home());
        version = current.version();
        tables = current.keyedTables(group);
        // The home node commits a schema change first.
        maintenance.nodes().forEach(node -> maintenance.awaitDoubts(node, PREPARED));
        List<TableName> names = tables.stream().map(KeyedTable::name).toList();
        maintenance.nodes().forEach(node -> AlwaysEnabledCode.refuse(node, names));
        List<Obstacle> obstacles = new ArrayList<>();
        for (Leg leg : legs().keySet()) {
            for (String node : List.of(leg.source(), leg.target())) {
                obstacles.addAll(Publications.obstacles(maintenance.home(), maintenance.node(node), names));
            }
        }
        refuseIfAny(obstacles);
    }

    /** If a function is replaced later, the target refuses the first slice that would change. */
    private void refuseToChangeValues() {
        Map<String, List<TokenRange>> leaving = new LinkedHashMap<>();
        legs().forEach((leg, ranges) ->
                leaving.computeIfAbsent(leg.source(), node -> new ArrayList<>()).addAll(ranges));
        List<Obstacle> obstacles = new ArrayList<>();
        leaving.forEach((node, ranges) -> {
            ranges.sort(Comparator.comparing(TokenRange::lower));
            for (KeyedTable table : tables) {
                obstacles.addAll(GeneratedValues.obstacles(
                        maintenance.node(node),
                        table.name(),
                        table.tablesRead(),
                        table.withinAny(TokenRange.joined(ranges))));
            }
        });
        refuseIfAny(obstacles);
    }

    private void refuseIfAny(List<Obstacle> obstacles) {
        Obstacle.refuseIfAny("move rows of group " + group.name(), obstacles);
    }

    /** What has yet to move, in token order, with a range for each entry that is part of one of the map's shards. */
    private Map<Leg, List<TokenRange>> legs() {
        Map<Leg, List<TokenRange>> legs = new LinkedHashMap<>();
        for (Shard entry : holdings.entries()) {
            for (Shard wanted : group.map().shardsOf(entry.range())) {
                if (!wanted.node().equals(entry.node())) {
                    legs.computeIfAbsent(new Leg(entry.node(), wanted.node()), leg -> new ArrayList<>())
                            .add(new TokenRange(
                                    Comparators.max(entry.lower(), wanted.lower()),
                                    Comparators.min(entry.upper(), wanted.upper())));
                }
            }
        }
        return legs;
    }

    private boolean moveAll() {
        Map<Leg, List<TokenRange>> legs = legs();
        expectedRows = moved.rows();
        legs.forEach((leg, shards) -> tables.forEach(table -> {
            NodeSession source = maintenance.node(leg.source());
            TokenIndexes.create(source, table, progress);
            expectedRows += TokenSample.estimateRows(source, table, TokenRange.joined(shards));
        }));
        for (Map.Entry<Leg, List<TokenRange>> leg : legs.entrySet()) {
            if (!move(leg.getKey(), leg.getValue())) {
                return false;
            }
        }
        return true;
    }

    private boolean move(Leg leg, List<TokenRange> shards) {
        NodeSession source = maintenance.node(leg.source());
        NodeSession target = maintenance.node(leg.target());
        SliceMover mover =
                new SliceMover(maintenance, source, target, tables, Parentless.among(tables, source, shards));
        SliceSize size = new SliceSize();
        long analyzeAt = moved.rows() + ROWS_BEFORE_ANALYZE;
        try (TokenWalk walk = new TokenWalk(maintenance.anotherSession(leg.source()))) {
            Slicer slicer = new Slicer(
                    shards,
                    Iterators.transform(
                            walk.marks(tables, TokenRange.joined(shards)),
                            mark -> new Slicer.Mark(group.cuttable(mark.token()), mark.weight())));
            for (int round = 1; slicer.hasNext(); round++) {
                List<Slice> slices = new ArrayList<>();
                while (slices.size() < Math.min(round, MOST_SLICES_CUT_AHEAD) && slicer.hasNext()) {
                    slices.add(slicer.next(size.budget()));
                }
                if (!holdings.cut(slices.stream().map(Slice::end).toList(), this::goOn)) {
                    return false;
                }
                for (Slice slice : slices) {
                    if (!goOn() || !move(mover, source, slice, size)) {
                        return false;
                    }
                }
                if (!holdings.join(leg.target(), group.map(), this::goOn)) {
                    return false;
                }
                if (moved.rows() >= analyzeAt) {
                    analyzeAt = Long.MAX_VALUE;
                    analyzeSmallTables(target);
                }
            }
        }
        return true;
    }

    private boolean move(SliceMover mover, NodeSession source, Slice slice, SliceSize size) {
        List<Shard> entries = slice.pieces().stream()
                .map(piece -> holdings.entryAt(piece.lower()))
                .toList();
        return LockWaits.retry(source, holdings.usersOf(entries), this::goOn, timeout -> {
            SliceMover.Moved done = mover.move(group, holdings, entries, timeout);
            size.observe(slice.weight(), done.held());
            moved = moved.plus(done.amount());
            longestPause = Comparators.max(longestPause, done.held());
            progress.report(task(), moved.rows(), Math.max(expectedRows, moved.rows() + 1));
        });
    }

    /** Clients' cached plans for a table that was empty would scan all of it while it fills. */
    private void analyzeSmallTables(NodeSession target) {
        for (KeyedTable table : tables) {
            if (TableSize.of(target, table.name()).bytes() < SMALL_TABLE_BYTES) {
                TableCode.execute(target, table.name(), "ANALYZE (SKIP_LOCKED) " + table.sql());
            }
        }
    }

    private String task() {
        return "Moving rows of group " + group.name();
    }
}
