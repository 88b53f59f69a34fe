package io.shardwright.router.scatter;

import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.KeyValue;
import io.shardwright.router.wire.Field;
import io.shardwright.router.wire.Row;
import io.shardwright.sql.plan.Combine;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.PriorityQueue;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The order in which several nodes' rows reach the client. */
sealed interface RowOrder {
    /** The next row, valid until the next call; null after the last. */
    @Nullable
    Row next();

    /** @param read gives a node's next row */
    static RowOrder of(Combine combine, List<NodeRows> nodes, Function<NodeRows, @Nullable Row> read) {
        List<Combine.SortColumn> order = ((Combine.Merge) combine).order();
        return order.isEmpty() ? new Concatenated(nodes, read) : new Sorted(nodes, read, order);
    }

    /** One node after another. */
    final class Concatenated implements RowOrder {
        private final Deque<NodeRows> nodes;
        private final Function<NodeRows, @Nullable Row> read;

        Concatenated(List<NodeRows> nodes, Function<NodeRows, @Nullable Row> read) {
            this.nodes = new ArrayDeque<>(nodes);
            this.read = read;
        }

        @Override
        public @Nullable Row next() {
            for (; !nodes.isEmpty(); nodes.remove()) {
                Row row = read.apply(nodes.element());
                if (row != null) {
                    return row;
                }
            }
            return null;
        }
    }

    /** A merge of rows that each node has sorted. */
    final class Sorted implements RowOrder {
        private record Head(NodeRows node, Row row, List<KeyValue> key) {}

        private final Function<NodeRows, @Nullable Row> read;
        private final List<Combine.SortColumn> order;
        private final List<KeyType> types = new ArrayList<>();
        private final PriorityQueue<Head> heads = new PriorityQueue<>(this::compare);
        private final Deque<NodeRows> toRead;

        Sorted(List<NodeRows> nodes, Function<NodeRows, @Nullable Row> read, List<Combine.SortColumn> order) {
            this.read = read;
            this.order = order;
            this.toRead = new ArrayDeque<>(nodes);
            List<Field> columns = nodes.get(0).columns();
            order.forEach(sort ->
                    types.add(KeyType.ofOid(columns.get(sort.column()).type()).orElseThrow()));
        }

        @Override
        public @Nullable Row next() {
            for (NodeRows node = toRead.poll(); node != null; node = toRead.poll()) {
                Row row = read.apply(node);
                if (row != null) {
                    heads.add(new Head(node, row.copy(), key(row)));
                }
            }
            Head least = heads.poll();
            if (least == null) {
                return null;
            }
            toRead.add(least.node);
            return least.row;
        }

        private List<KeyValue> key(Row row) {
            List<KeyValue> key = new ArrayList<>(order.size());
            for (int i = 0; i < order.size(); i++) {
                int position = row.position(order.get(i).column());
                int length = row.lengthAt(position);
                key.add(
                        length < 0
                                ? KeyValue.NULL
                                : types.get(i)
                                        .decode(row.array(), position + 4, length)
                                        .orElseThrow());
            }
            return key;
        }

        private int compare(Head left, Head right) {
            for (int i = 0; i < order.size(); i++) {
                KeyValue a = left.key.get(i);
                KeyValue b = right.key.get(i);
                int nulls = Boolean.compare(a.equals(KeyValue.NULL), b.equals(KeyValue.NULL));
                if (nulls != 0) {
                    return order.get(i).nullsFirst() ? -nulls : nulls;
                }
                int result = order.get(i).descending() ? b.compareTo(a) : a.compareTo(b);
                if (result != 0) {
                    return result;
                }
            }
            return 0;
        }
    }
}
