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
import org.jspecify.annotations.Nullable;

/** A merge of rows that each node has sorted. */
final class SortedRows {
    private record Head(NodeRows node, Row row, List<KeyValue> key) {}

    private final List<Combine.SortColumn> order;
    private final List<KeyType> types = new ArrayList<>();
    private final PriorityQueue<Head> heads = new PriorityQueue<>(this::compare);
    private final Deque<NodeRows> toRead;

    SortedRows(List<NodeRows> nodes, List<Combine.SortColumn> order) {
        this.order = order;
        this.toRead = new ArrayDeque<>(nodes);
        List<Field> columns = nodes.get(0).columns();
        order.forEach(sort ->
                types.add(KeyType.ofOid(columns.get(sort.column()).type()).orElseThrow()));
    }

    /** Null after the last. */
    @Nullable
    Row next() {
        for (NodeRows node = toRead.poll(); node != null; node = toRead.poll()) {
            Row row = node.nextForClient();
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
            KeyType type = types.get(i);
            key.add(
                    length < 0
                            ? KeyValue.NULL
                            : type.decode(row.array(), position + 4, length).orElseThrow());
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
