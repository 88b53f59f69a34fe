package io.shardwright.cluster.index;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.Group;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * Carries the entries that a statement has caused to their indexes, within its transaction. All removals come before any
 * addition, so a unique value can pass from a row on one node to a row on another. The ids for an {@link IdCheck} come
 * along as entries.
 */
public final class IndexFeed {
    /**
     * The SQLSTATE of the notice that a node sends when a transaction first has entries to take. It is not for the
     * client. If they are never taken, the commit fails with 0A000.
     */
    public static final String PENDING_NOTICE = "01SW2";

    /** The function that a router calls, with a signature, for {@link Calls}. */
    public static final String FUNCTION = "shardwright.call_for_index";

    /** The open transaction on the nodes. */
    interface Nodes {
        /** All of them, in the cluster's order. */
        List<String> names();

        Entry.Batch take(String node);

        /** The group of an index, with a map that is right for these entries. */
        Group group(String index, List<Entry> entries);

        void write(String node, List<Entry> entries);
    }

    /** A client's transaction. */
    public interface Calls {
        List<String> names();

        /** The group of the index with this id. */
        Group group(String index);

        /** Calls {@link #FUNCTION}, which writes these entries. */
        String call(String node, String payload, AccessSet entries);
    }

    private IndexFeed() {}

    /** The payload that has a node run statements of {@link IndexSql}. */
    public static String define(String sql) {
        return "define:" + Base64.getEncoder().encodeToString(sql.getBytes(UTF_8));
    }

    /** @param sources the nodes that have sent the notice */
    public static void drain(Collection<String> sources, Calls calls, IdCheck ids) {
        carry(sources, ids, new Nodes() {
            @Override
            public List<String> names() {
                return calls.names();
            }

            @Override
            public Entry.Batch take(String node) {
                return Entry.Batch.decode(calls.call(node, "take", AccessSet.NOTHING));
            }

            @Override
            public Group group(String index, List<Entry> entries) {
                return calls.group(index);
            }

            @Override
            public void write(String node, List<Entry> entries) {
                AccessSet written = AccessSet.NOTHING;
                for (Entry entry : entries) {
                    Group group = calls.group(entry.index());
                    written = written.union(AccessSet.of(
                            group.name(), Entry.values(entry.terms().subList(0, 1), group.fields())));
                }
                calls.call(node, "write:" + Entry.encode(entries), written);
            }
        });
    }

    static void carry(Collection<String> sources, IdCheck ids, Nodes nodes) {
        List<Entry> held = new ArrayList<>();
        List<String> unfinished = new ArrayList<>();
        Multiset<String> truncations = HashMultiset.create();
        for (String source : nodes.names().stream().filter(sources::contains).toList()) {
            Entry.Batch batch = nodes.take(source);
            truncations.addAll(batch.truncated());
            while (batch.more() && batch.entries().stream().allMatch(entry -> entry.n() < 0)) {
                write(batch.entries(), nodes);
                batch = nodes.take(source);
            }
            held.addAll(batch.entries());
            if (batch.more()) {
                unfinished.add(source);
            }
        }
        if (truncations.entrySet().stream()
                .anyMatch(index -> index.getCount() < nodes.names().size())) {
            throw ShardwrightException.refusal(
                    "a table with a global index was truncated on some nodes only",
                    "Run TRUNCATE as a statement of its own, or use DELETE.");
        }
        deliver(held, ids, nodes);
        for (String source : unfinished) {
            Entry.Batch batch;
            do {
                batch = nodes.take(source);
                deliver(batch.entries(), ids, nodes);
            } while (batch.more());
        }
    }

    private static void deliver(List<Entry> entries, IdCheck ids, Nodes nodes) {
        Map<Boolean, List<Entry>> areIds = entries.stream().collect(Collectors.partitioningBy(IdCheck::isId));
        ids.check(areIds.getOrDefault(true, List.of()));
        write(areIds.getOrDefault(false, List.of()), nodes);
    }

    /** Node after node in the cluster's order, so that two statements which want the same terms do not deadlock. */
    static void write(List<Entry> entries, Nodes nodes) {

        Map<String, List<Entry>> byNode = new HashMap<>();
        entries.stream().collect(Collectors.groupingBy(Entry::index)).forEach((index, its) -> {
            Group group = nodes.group(index, its);
            its.forEach(entry -> byNode.computeIfAbsent(entry.nodeIn(group), unused -> new ArrayList<>())
                    .add(entry));
        });
        for (String node : nodes.names()) {
            List<Entry> part = byNode.remove(node);
            if (part != null) {
                nodes.write(node, part);
            }
        }
        if (!byNode.isEmpty()) {
            throw new IllegalStateException("an index has entries for " + byNode.keySet() + ", which is no node");
        }
    }
}
