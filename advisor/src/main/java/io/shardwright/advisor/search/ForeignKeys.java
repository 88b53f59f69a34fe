package io.shardwright.advisor.search;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import io.shardwright.advisor.profile.Profiler;
import io.shardwright.advisor.profile.TableProfile;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.TableName;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A schema's foreign keys as a graph, and whether each would still hold between two sharded tables. */
final class ForeignKeys {
    private final Profiler profiler;
    private final ListMultimap<TableName, Link> outgoing = ArrayListMultimap.create();
    private final ListMultimap<TableName, Link> incoming = ArrayListMultimap.create();
    private final Map<List<Object>, Long> strays = new HashMap<>();

    record Link(TableName child, ForeignKey key) {
        TableName parent() {
            return key.target();
        }
    }

    ForeignKeys(Profiler profiler) {
        this.profiler = profiler;
        for (TableProfile table : profiler.tables()) {
            for (ForeignKey key : table.table().foreignKeys()) {
                outgoing.put(table.name(), new Link(table.name(), key));
                incoming.put(key.target(), new Link(table.name(), key));
            }
        }
    }

    List<Link> from(TableName child) {
        return outgoing.get(child);
    }

    List<Link> to(TableName parent) {
        return incoming.get(parent);
    }

    /** Every table that these refer to, directly or not, with one that refers to it. The start is left out. */
    Map<TableName, TableName> ancestors(Collection<TableName> start) {
        Map<TableName, TableName> found = new LinkedHashMap<>();
        Deque<TableName> open = new ArrayDeque<>(start);
        while (!open.isEmpty()) {
            for (Link link : from(open.removeFirst())) {
                if (!start.contains(link.parent()) && found.putIfAbsent(link.parent(), link.child()) == null) {
                    open.addLast(link.parent());
                }
            }
        }
        return found;
    }

    /** Whether every row would live with the row that it refers to. */
    boolean holds(Link link, ShardKey childKey, ShardKey parentKey) {
        return pairs(link, childKey, parentKey)
                || (pointsAtId(link, childKey, parentKey) && strays(link, childKey, parentKey) == 0);
    }

    private static boolean pairs(Link link, ShardKey childKey, ShardKey parentKey) {
        List<String> columns = link.key().columns();
        for (int field = 0; field < parentKey.fields().size(); field++) {
            int position = link.key().targetColumns().indexOf(parentKey.names().get(field));
            if (position < 0 || !columns.get(position).equals(childKey.names().get(field))) {
                return false;
            }
        }
        return true;
    }

    /** Whether it names a generated id and not the key, which holds as long as the rows agree on the key. */
    boolean pointsAtId(Link link, ShardKey childKey, ShardKey parentKey) {
        List<String> target = link.key().targetColumns();
        return childKey.fields().size() == 1
                && !target.contains(parentKey.names().get(0))
                && profiler.table(link.parent()).table().uniqueKeys().stream()
                        .anyMatch(index -> index.generatedId() && target.containsAll(index.fields()));
    }

    /** The loaded rows whose key differs from that of the row they refer to. */
    long strays(Link link, ShardKey childKey, ShardKey parentKey) {
        String column = childKey.names().get(0);
        String parentColumn = parentKey.names().get(0);
        return strays.computeIfAbsent(
                List.of(link, column, parentColumn),
                unknown -> profiler.table(link.child())
                        .disagreements(link.key(), column, profiler.table(link.parent()), parentColumn));
    }
}
