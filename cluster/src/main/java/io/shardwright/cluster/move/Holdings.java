package io.shardwright.cluster.move;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import com.google.common.collect.Lists;
import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.metadata.OwnershipList;
import io.shardwright.cluster.node.LockWaits;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.ownership.OwnershipLocks;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.Token;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.map.TokenRange;
import io.shardwright.core.text.Quoting;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.function.ToIntFunction;

/**
 * The ownership lists of one group on all nodes, and the changes to them that move no row: cutting an entry in two and
 * joining neighbours. After each commit the lists together are a valid map, in which no id repeats. Each change takes a
 * {@code goOn} test, which is asked while it waits for locks, and returns false if that test has told it to stop.
 */
public final class Holdings {
    /** Entries that exist only during a move have ids from here on, so they use up none of a map's. */
    private static final int FIRST_PASSING_ID = 1 << 30;

    private static final int ENTRIES_PER_TRANSACTION = 128;

    /** Entries of one node, and those that take their place and cover the same tokens. */
    private record Change(List<Shard> removed, List<Shard> added) {}

    private final Maintenance maintenance;
    private final String group;
    private final NavigableMap<Token, Shard> entries = new TreeMap<>();
    private int unusedId = FIRST_PASSING_ID;

    Holdings(Maintenance maintenance, String group) {
        this.maintenance = maintenance;
        this.group = group;
        List<Shard> all = maintenance.nodes().stream()
                .flatMap(node -> new OwnershipList(node, group).read().stream())
                .toList();
        if (!OwnershipList.coverAllTokens(all)) {
            throw ShardwrightException.notReady(
                    "The nodes' ownership lists of group " + group + " overlap or leave a gap.",
                    "A node may have been restored from an old backup. Bring back its latest state.");
        }
        record(all);
    }

    /** A group's map with the owners that the nodes' lists name, cut where a move has got to. */
    public static ShardMap actualMap(Maintenance maintenance, Group group) {
        return new Holdings(maintenance, group.name()).ownersOf(group.map());
    }

    /** In token order. */
    Collection<Shard> entries() {
        return entries.values();
    }

    Shard entryAt(Token token) {
        return entries.floorEntry(token).getValue();
    }

    /** The tokens of the entries that pass a test. */
    List<TokenRange> ranges(Predicate<Shard> test) {
        return OwnershipList.ranges(entries().stream().filter(test).toList());
    }

    /** Notes entries that the lists have gained. */
    void record(List<Shard> committed) {
        for (Shard entry : committed) {
            entries.subMap(entry.lower(), entry.upper()).clear();
            entries.put(entry.lower(), entry);
            unusedId = Math.max(unusedId, entry.id() + 1);
        }
    }

    /** A map with its present owners, and cut where a shard has several. */
    ShardMap ownersOf(ShardMap map) {
        List<Token> changesOfOwner = new ArrayList<>();
        String owner = "";
        for (Shard entry : entries()) {
            if (!entry.node().equals(owner)) {
                changesOfOwner.add(entry.lower());
                owner = entry.node();
            }
        }
        return map.split(changesOfOwner)
                .reassign(shard -> entryAt(shard.lower()).node());
    }

    /** Cuts entries so that each lies within one shard of a map, and has no other shard's id. */
    boolean separate(ShardMap map, BooleanSupplier goOn) {
        NavigableSet<Token> boundaries = new TreeSet<>(map.boundaries());
        Map<Integer, Shard> byId = map.shards().stream().collect(toMap(Shard::id, shard -> shard));
        List<Change> changes = new ArrayList<>();
        for (Shard entry : entries()) {
            Shard namesake = byId.get(entry.id());
            if (!cutsWithin(entry, boundaries).isEmpty() || (namesake != null && !namesake.contains(entry.lower()))) {
                changes.add(split(entry, boundaries));
            }
        }
        return make(changes, goOn);
    }

    boolean cut(Collection<Token> tokens, BooleanSupplier goOn) {
        NavigableSet<Token> cuts = new TreeSet<>(tokens);
        return make(
                cuts.stream()
                        .map(this::entryAt)
                        .distinct()
                        .filter(entry -> !cutsWithin(entry, cuts).isEmpty())
                        .map(entry -> split(entry, cuts))
                        .toList(),
                goOn);
    }

    /** Joins a node's neighbouring entries within each shard that a map gives it. */
    boolean join(String node, ShardMap map, BooleanSupplier goOn) {
        List<List<Shard>> runs = runs(map);
        runs.removeIf(run -> run.size() == 1
                || !run.get(0).node().equals(node)
                || !map.nodeFor(run.get(0).lower()).equals(node));
        return join(runs, run -> unusedId++, goOn);
    }

    /** Makes the entries the very shards of a map that has the present owners. */
    boolean align(ShardMap map, BooleanSupplier goOn) {
        if (!separate(map, goOn)) {
            return false;
        }
        List<List<Shard>> runs = runs(map);
        runs.removeIf(run -> run.get(0).equals(map.shardFor(run.get(0).lower())));
        return join(runs, run -> map.shardFor(run.get(0).lower()).id(), goOn);
    }

    private boolean join(List<List<Shard>> runs, ToIntFunction<List<Shard>> id, BooleanSupplier goOn) {
        List<Change> changes = new ArrayList<>();
        for (List<Shard> run : runs) {
            Shard first = run.get(0);
            Token upper = run.get(run.size() - 1).upper();
            changes.add(new Change(run, List.of(new Shard(id.applyAsInt(run), first.lower(), upper, first.node()))));
        }
        return make(changes, goOn);
    }

    private List<List<Shard>> runs(ShardMap map) {
        List<List<Shard>> runs = new ArrayList<>();
        List<Shard> run = List.of();
        for (Shard entry : entries()) {
            if (run.isEmpty()
                    || !run.get(0).node().equals(entry.node())
                    || map.indexOf(run.get(0).lower()) != map.indexOf(entry.lower())) {
                run = new ArrayList<>();
                runs.add(run);
            }
            run.add(entry);
        }
        return runs;
    }

    private static NavigableSet<Token> cutsWithin(Shard entry, NavigableSet<Token> cuts) {
        return cuts.subSet(entry.lower(), false, entry.upper(), false);
    }

    private Change split(Shard entry, NavigableSet<Token> cuts) {
        List<Shard> pieces = new ArrayList<>();
        Token lower = entry.lower();
        for (Token cut : cutsWithin(entry, cuts)) {
            pieces.add(new Shard(unusedId++, lower, cut, entry.node()));
            lower = cut;
        }
        pieces.add(new Shard(unusedId++, lower, entry.upper(), entry.node()));
        return new Change(List.of(entry), pieces);
    }

    private boolean make(List<Change> changes, BooleanSupplier goOn) {
        for (List<Change> ofNode : changes.stream()
                .collect(groupingBy(change -> change.removed().get(0).node()))
                .values()) {
            int widest = ofNode.stream()
                    .mapToInt(change -> change.removed().size())
                    .max()
                    .orElseThrow();
            for (List<Change> some : Lists.partition(ofNode, Math.max(1, ENTRIES_PER_TRANSACTION / widest))) {
                List<Shard> removed = new ArrayList<>();
                List<Shard> added = new ArrayList<>();
                some.forEach(change -> removed.addAll(change.removed()));
                some.forEach(change -> added.addAll(change.added()));
                if (!replace(removed, added, goOn)) {
                    return false;
                }
            }
        }
        return true;
    }

    /** No client can hold the lock of a new entry: it is refused until this commits, and then sees the entry whole. */
    private boolean replace(List<Shard> removed, List<Shard> added, BooleanSupplier goOn) {
        NodeSession node = maintenance.node(removed.get(0).node());
        OwnershipList list = new OwnershipList(node, group);
        return LockWaits.retry(node, usersOf(removed), goOn, timeout -> {
            node.transaction(() -> {
                node.execute(RowStream.SETTINGS + "; SET LOCAL lock_timeout = " + timeout);
                OwnershipLocks.lockShards(node, group, removed);
                list.remove(removed);
                list.add(added);
            });
            record(added);
        });
    }

    /** A query for the transactions that {@link OwnershipLocks#lockShards} waits for. */
    String usersOf(List<Shard> shards) {
        return LockWaits.holders("""
                relation = 'shardwright.all_shards'::regclass OR locktype = 'advisory' AND objsubid = 1
                AND (classid::int8 << 32 | objid::int8) IN (SELECT shardwright.shard_lock(%s, unnest(ARRAY[%s])))""".formatted(
                        Quoting.literal(group),
                        shards.stream().map(shard -> "" + shard.id()).collect(joining(", "))));
    }
}
