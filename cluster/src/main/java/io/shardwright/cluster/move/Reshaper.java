package io.shardwright.cluster.move;

import com.google.common.base.Stopwatch;
import io.shardwright.cluster.foreignkey.Links;
import io.shardwright.cluster.index.UniqueKeys;
import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.metadata.PlacedTables.Placed;
import io.shardwright.cluster.metadata.TargetMaps;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.owner.TableCode;
import io.shardwright.core.balance.Constraints;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.ShardMap;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;

/**
 * Splits, merges and moves shards while clients go on using them. Every operation starts from the nodes' ownership
 * lists, so it can be repeated, and goes on from wherever an earlier one stopped or was killed.
 *
 * <p>From {@link #open} to {@link #close} clients are guarded and token indexes are kept, so one reshaper should serve
 * all steps of a plan.
 */
public final class Reshaper implements AutoCloseable {
    /** Entries that a long transaction keeps from being joined do no harm, and the next operation joins them. */
    private static final Duration TIDYING_PATIENCE = Duration.ofSeconds(3);

    /**
     * What one operation did.
     *
     * @param finished false if its pace stopped it
     * @param longestPause the longest time for which a slice kept clients off its rows
     */
    public record Result(boolean finished, long rows, long bytes, Duration longestPause) {}

    private final Maintenance maintenance;
    private final Progress progress;
    private final Set<String> toVacuum = new HashSet<>();

    private Reshaper(Maintenance maintenance, Progress progress) {
        this.maintenance = maintenance;
        this.progress = progress;
    }

    /**
     * First gives every node the reference tables, triggers and links that it lacks, and waits out the transactions that take a
     * sharded table for an unsharded one. An interrupted command may have left any of that undone.
     */
    public static Reshaper open(Maintenance maintenance, Progress progress) {
        ReferenceCopier.complete(maintenance, progress);
        maintenance.requireCurrentLayout();
        new Links(maintenance, progress).prove();
        maintenance.promiseGaps(true);
        return new Reshaper(maintenance, progress);
    }

    /**
     * Gives a group a map. Wherever it stops, even by an exception while the nodes are up, the catalog's map has the
     * target's boundaries and the real owners, with a half-moved shard as two.
     */
    public Result reshape(String name, ShardMap target, Pace pace) {
        Group group = group(name);
        for (String node : target.nodes()) {
            if (!maintenance.state().nodeNames().contains(node)) {
                throw ShardwrightException.badInput(
                        "There is no node " + node + ".", "\"shardwright status\" lists the nodes.");
            }
        }
        Set<String> home = Set.of(maintenance.state().home().name());
        if (group.map().nodes().equals(home) && !target.nodes().equals(home)) {
            UniqueKeys.requireEnforced(maintenance.home(), name);
        }
        new Constraints(group, maintenance.state().sites()).requireAllowed(target);
        if (!pace.proceed(0, 0)) {
            return new Result(false, 0, 0, Duration.ZERO);
        }
        ShardMap wanted = new ShardMap(
                target.shards(), Math.max(target.nextId(), group.map().nextId()));
        Holdings holdings = new Holdings(maintenance, name);
        Result result;
        try {
            result = new GroupMove(maintenance, group.withMap(wanted), holdings, pace, progress).run();
        } catch (RuntimeException e) {
            try {
                maintenance.awaitEarlierMoves();
                tidy(new Holdings(maintenance, name), group, wanted);
            } catch (RuntimeException also) {
                e.addSuppressed(also);
            }
            throw UniqueKeys.explain(e);
        }
        tidy(holdings, group, wanted);
        if (result.finished()) {
            TargetMaps.forget(maintenance.home(), name);
            if (result.rows() > 0) {
                toVacuum.add(name);
            }
        } else {
            toVacuum.clear();
        }
        return result;
    }

    /** Makes the catalog's map of a group agree with the ownership lists, as after a crash it may not, and returns it. */
    public ShardMap settle(String name) {
        Group group = group(name);
        return tidy(new Holdings(maintenance, name), group, group.map());
    }

    /**
     * Joins the ownership entries that tidying gave up on, however long it takes, as none may lie inside a key that is
     * no longer salted.
     *
     * @return false if the pace stopped it
     */
    public boolean joinEntries(String name, Pace pace) {
        return new Holdings(maintenance, name).align(group(name).map(), () -> pace.proceed(0, 0));
    }

    private ShardMap tidy(Holdings holdings, Group group, ShardMap boundaries) {
        ShardMap map = holdings.ownersOf(boundaries);
        Stopwatch waited = Stopwatch.createStarted();
        holdings.align(map, () -> waited.elapsed().compareTo(TIDYING_PATIENCE) < 0);
        if (!group.withMap(map).equals(group(group.name()))) {
            maintenance.publish(maintenance.state().withGroup(group.withMap(map)));
        }
        return map;
    }

    private Group group(String name) {
        Group group = maintenance.state().groups().get(name);
        if (group == null) {
            throw ShardwrightException.badInput(
                    "There is no group " + name + ".", "\"shardwright status\" lists the groups.");
        }
        return group;
    }

    /** Drops all token indexes, also those of a command that was killed, and vacuums what has finished moving. */
    @Override
    public void close() {
        maintenance.promiseGaps(false);
        maintenance.releaseClients();
        maintenance.nodes().forEach(node -> TokenIndexes.drop(node, /* evenIfValid= */ true));
        for (String group : toVacuum) {
            progress.step("Vacuuming group " + group);
            for (Placed placed : maintenance.members(group)) {
                for (NodeSession node : maintenance.nodes()) {
                    // Giving empty pages back would lock clients out, so it is left to autovacuum.
                    TableCode.execute(
                            node,
                            placed.table(),
                            "VACUUM (ANALYZE, SKIP_LOCKED, TRUNCATE false) "
                                    + placed.table().sql());
                }
            }
        }
    }
}
