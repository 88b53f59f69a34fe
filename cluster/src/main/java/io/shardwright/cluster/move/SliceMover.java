package io.shardwright.cluster.move;

import com.google.common.base.Stopwatch;
import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.cluster.feed.NodeRules;
import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.metadata.KeyedTable;
import io.shardwright.cluster.metadata.OwnershipList;
import io.shardwright.cluster.move.RowStream.Amount;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.owner.AsOwner;
import io.shardwright.cluster.ownership.OwnershipLocks;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.TokenRange;
import io.shardwright.core.schema.TableName;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** Moves slices from one node to another. Each is one transaction, so a crash leaves it wholly on one side. */
final class SliceMover {
    /** The token index has no statistics, and is always the right way in. From there, so are the indexes of links. */
    private static final String SOURCE_SETTINGS =
            RowStream.SETTINGS + ", set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true)"
                    + ", set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true)";

    /** The target keeps no client waiting, and idles for as long as the source takes to find a giant key's rows. */
    private static final String TARGET_SETTINGS =
            RowStream.SETTINGS + "; SET LOCAL idle_in_transaction_session_timeout = '5min'";

    /** The target takes some of its locks when the work is done, so giving up costs more there. */
    private static final int TARGET_PATIENCE = 2;

    /** @param held for how long clients were kept off the slice */
    record Moved(Amount amount, Duration held) {}

    private final Maintenance maintenance;
    private final NodeSession source;
    private final NodeSession target;
    private final List<KeyedTable> tables;
    private final Parentless parentless;
    private final List<RowStream> streams;

    SliceMover(
            Maintenance maintenance,
            NodeSession source,
            NodeSession target,
            List<KeyedTable> tables,
            Parentless parentless) {
        this.parentless = parentless;
        this.maintenance = maintenance;
        this.source = source;
        this.target = target;
        this.tables = tables;
        this.streams = tables.stream()
                .map(table -> new RowStream(source, target, table.table()))
                .toList();
    }

    /**
     * Moves entries of the source's list with their rows. All that no client can see before the commit is done before
     * the lock is taken. The nodes' triggers change too: they decide whether a row with a new key stays where it is.
     */
    Moved move(Group group, Holdings holdings, List<Shard> entries, int lockTimeout) {
        Set<Shard> moving = new HashSet<>(entries);
        String keep = NodeRules.ownSql(
                group, holdings.ranges(entry -> entry.node().equals(source.name()) && !moving.contains(entry)));
        String gain = NodeRules.ownSql(
                group, holdings.ranges(entry -> entry.node().equals(target.name()) || moving.contains(entry)));
        String keepDdlOut = tables.stream()
                .map(table -> "; LOCK TABLE " + table.sql() + " IN ROW EXCLUSIVE MODE")
                .collect(Collectors.joining());
        Moved moved;
        try {
            begin(source, lockTimeout, SOURCE_SETTINGS + keepDdlOut + "; " + keep);
            // After a long freeze DDL may have got through, and added a column that would not be copied.
            maintenance.requireHeld();
            begin(target, TARGET_PATIENCE * lockTimeout, TARGET_SETTINGS + keepDdlOut + "; " + gain);
            new OwnershipList(target, group.name()).add(entries);
            Set<TableName> withCode = tablesWithCode();
            List<TokenRange> ranges = OwnershipList.ranges(entries);
            OwnershipLocks.lockShards(source, group.name(), entries);
            parentless.lockParents(source, ranges);
            Stopwatch held = Stopwatch.createStarted();
            new OwnershipList(source, group.name()).remove(entries);
            Amount amount = moveRows(ranges, withCode);
            // The source decides, so that it keeps no lock while the target is down. Statements need not wait
            // for this commit at the barrier, as the ownership lists tell them where the rows are.
            maintenance.cluster().commit(List.of(source, target), AccessSet.NOTHING);
            moved = new Moved(amount, held.elapsed());
        } finally {
            source.end();
            target.end();
        }
        holdings.record(entries.stream().map(entry -> entry.on(target.name())).toList());
        return moved;
    }

    /** A command that froze and lost its rights could wake and allow ownership leases. The row's lock keeps it from that. */
    private static void begin(NodeSession node, int lockTimeout, String statements) {
        node.begin();
        String leases =
                node.lastText("SET LOCAL lock_timeout = %d; %s; SELECT quiet::text FROM shardwright.guard FOR UPDATE"
                        .formatted(lockTimeout, statements));
        if (Boolean.parseBoolean(leases)) {
            throw OwnershipLocks.leasesAllowed(node);
        }
    }

    /** Asked for each slice, since DDL may come between two, and not only through a router. */
    private Set<TableName> tablesWithCode() {
        List<TableName> names = tables.stream().map(KeyedTable::name).toList();
        Set<TableName> withCode = new HashSet<>(AsOwner.neededFor(source, names));
        withCode.addAll(AsOwner.neededFor(target, names));
        return withCode;
    }

    /** Children go first, while their parents can still tell their keys. No one sees the order, and no constraint is checked. */
    private Amount moveRows(List<TokenRange> ranges, Set<TableName> withCode) {
        Amount amount = Amount.NONE;
        for (int index = 0; index < tables.size(); index++) {
            KeyedTable table = tables.get(index);
            amount = amount.plus(streams.get(index)
                    .move(
                            parentless.within(table, ranges),
                            table.tablesRead(),
                            table.ancestry().tables().stream().anyMatch(withCode::contains)));
        }
        return amount;
    }
}
