package io.shardwright.core.layout;

import static com.google.common.base.Preconditions.checkState;

import io.shardwright.core.key.KeyField;
import io.shardwright.core.key.KeyValue;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Where a table's rows are. */
public sealed interface Distribution {
    /**
     * Each row is on the node that owns its token.
     *
     * @param saltColumns none if the group has no salt, or the table lacks it
     * @param parent as in {@link ShardedTable}; a child table has no key columns
     */
    record Sharded(Group group, List<String> keyColumns, List<String> saltColumns, Optional<Link> parent)
            implements Distribution {
        public Sharded {
            keyColumns = List.copyOf(keyColumns);
            saltColumns = List.copyOf(saltColumns);
        }

        public Sharded(Group group, List<String> keyColumns) {
            this(group, keyColumns, List.of(), Optional.empty());
        }

        /** The columns that decide a row's node: the key's and, while some key is salted, the salt's. */
        public List<String> placingColumns() {
            return group.salted()
                    ? Stream.concat(keyColumns.stream(), saltColumns.stream()).toList()
                    : keyColumns;
        }

        /** Rows of the table that are equal in these columns lie on one node: its placing columns, or its placing link's. */
        public List<String> decidingColumns() {
            return parent.map(Link::columns).orElseGet(this::placingColumns);
        }

        /** The fields after the {@link #placingColumns} that are NULL in every row, as the table has no salt. */
        public List<KeyField> absentSalt() {
            return group.salted() && saltColumns.isEmpty() && parent.isEmpty() ? group.saltFields() : List.of();
        }

        /** The node of a row with these values in its {@link #placingColumns}. */
        public String nodeFor(List<KeyValue> values) {
            checkState(parent.isEmpty(), "a child table's row does not tell its node");
            int absent = absentSalt().size();
            return group.nodeFor(
                    absent == 0
                            ? values
                            : Stream.concat(values.stream(), Collections.nCopies(absent, KeyValue.NULL).stream())
                                    .toList());
        }
    }

    /** Every node has every row. */
    record Reference() implements Distribution {}

    /** All rows are on the home node. */
    record Unsharded() implements Distribution {}
}
