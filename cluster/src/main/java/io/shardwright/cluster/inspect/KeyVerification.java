package io.shardwright.cluster.inspect;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterators;
import com.google.common.collect.PeekingIterator;
import io.shardwright.cluster.foreignkey.ForeignKeyCheck;
import io.shardwright.cluster.index.IndexSql;
import io.shardwright.cluster.index.UniqueKeys;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * Checks the unique keys and foreign keys that no one node can vouch for. For a unique key each node sorts its values, on
 * its disk if need be, and the sorted streams are merged here.
 */
final class KeyVerification {
    private static final int BATCH = 5_000;
    private static final int SHOWN = 5;

    /** A row's value of a key. Digests sort alike in every encoding. */
    private record Value(String digest, String text, String node) {}

    private KeyVerification() {}

    /** @param nodes the home node first, each in its open snapshot */
    static List<String> problems(ClusterSchema current, List<NodeSession> nodes, Progress progress) {
        List<String> problems = new ArrayList<>();
        for (UniqueKeys.Key key : UniqueKeys.acrossNodes(nodes.get(0), current)) {
            progress.step("Checking key " + key.name());
            findDuplicates(key, nodes, problems);
        }
        problems.addAll(ForeignKeyCheck.problems(nodes, progress));
        return problems;
    }

    private static void findDuplicates(UniqueKeys.Key key, List<NodeSession> nodes, List<String> problems) {
        List<Iterator<Value>> streams =
                nodes.parallelStream().map(node -> sorted(node, key)).toList();
        PeekingIterator<Value> values =
                Iterators.peekingIterator(Iterators.mergeSorted(streams, Comparator.comparing(Value::digest)));
        List<String> examples = new ArrayList<>();
        long duplicates = 0;
        while (values.hasNext()) {
            Value first = requireNonNull(values.next());
            Set<String> holders = new LinkedHashSet<>(List.of(first.node));
            while (values.hasNext() && requireNonNull(values.peek()).digest.equals(first.digest)) {
                holders.add(requireNonNull(values.next()).node);
            }
            if (holders.size() > 1 && ++duplicates <= SHOWN) {
                examples.add("(" + first.text + ") on "
                        + String.join(" and ", holders.stream().sorted().toList()));
            }
        }
        nodes.forEach(node -> node.execute("CLOSE sorted"));
        if (duplicates > 0) {
            problems.add(("Unique key %s of %s has %s on several nodes, which cannot be moved together: (%s) = %s%s."
                            + " Delete all rows but one of each, or give them other values, naming each row by its shard key too.")
                    .formatted(
                            key.name(),
                            key.table(),
                            duplicates == 1 ? "1 duplicate value" : duplicates + " duplicate values",
                            String.join(", ", key.columns()),
                            String.join("; ", examples),
                            duplicates > SHOWN ? "; and more" : ""));
        }
    }

    private static Iterator<Value> sorted(NodeSession node, UniqueKeys.Key key) {
        node.execute("""
                %s; DECLARE sorted NO SCROLL CURSOR FOR
                SELECT encode(sha256(convert_to(terms::text, 'UTF8')), 'hex') COLLATE "C", array_to_string(terms, ', ', 'null')
                FROM (%s) k (terms) ORDER BY 1""".formatted(IndexSql.SETTINGS, key.values()));
        Iterator<Value> stream =
                node.fetch("sorted", BATCH, row -> new Value(row.getString(1), row.getString(2), node.name()));
        // The first fetch sorts, which the nodes can do at the same time.
        return stream.hasNext() ? stream : Collections.emptyIterator();
    }
}
