package io.shardwright.core.layout;

import io.shardwright.core.key.KeyField;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.placement.Placement;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The cluster-wide half of an ordinary index on a sharded table. It has an <em>entry</em> for each row: the row's
 * <em>terms</em> and its shard key. Entries are sharded by their terms, in a group of their own, and name no node, so
 * rows and entries move independently.
 *
 * @param id names its objects on the nodes; an index that is built anew gets another
 * @param ready whether it is complete, and so may be read
 */
public record GlobalIndex(String id, String groupName, TableName table, Options options, Source source, boolean ready) {
    private static final String GROUP_PREFIX = "index:";

    /**
     * What the user chose.
     *
     * @param ownsLocal whether the local index was made for it, and goes with it
     */
    public record Options(String name, boolean unique, boolean sync, boolean ranged, boolean ownsLocal) {
        public Options named(String other) {
            return new Options(other, unique, sync, ranged, ownsLocal);
        }
    }

    /**
     * How entries follow from rows.
     *
     * @param localIndex the ordinary index, in the table's schema
     * @param predicate the {@code WHERE} of a partial index
     * @param nullsEqual as for {@code NULLS NOT DISTINCT}; otherwise a row whose first term is NULL has no entry
     * @param keyColumns the table's shard key
     * @param usedColumns all that an entry depends on
     */
    public record Source(
            String localIndex,
            List<Term> terms,
            @Nullable String predicate,
            boolean nullsEqual,
            List<String> keyColumns,
            List<String> usedColumns) {
        public Source {
            terms = List.copyOf(terms);
            keyColumns = List.copyOf(keyColumns);
            usedColumns = List.copyOf(usedColumns);
        }
    }

    /**
     * @param text a column's name, or an expression in SQL
     * @param spelling null unless its own type is no key's, so that entries hold its values as text
     */
    public record Term(
            String text,
            boolean expression,
            KeyType type,
            @Nullable Spelling spelling) {}

    /** A way to write values as text, such that two are equal exactly if their texts are. */
    public enum Spelling {
        AS_PRINTED,
        LOWER_CASE,
        HEX
    }

    /** An index that has yet to be built. */
    public static GlobalIndex create(String id, TableName table, Options options, Source source) {
        return new GlobalIndex(id, GROUP_PREFIX + options.name() + ":" + id, table, options, source, false);
    }

    public static boolean isIndexGroup(String groupName) {
        return groupName.startsWith(GROUP_PREFIX);
    }

    public String name() {
        return options.name();
    }

    public boolean unique() {
        return options.unique();
    }

    public boolean sync() {
        return options.sync();
    }

    /** Its columns and expressions. */
    public List<String> columns() {
        return source.terms().stream().map(Term::text).toList();
    }

    /** Whether statements can be routed by it: it is complete, has every row, and is on plain columns of keys' types. */
    public boolean servesLookups() {
        return ready
                && source.predicate() == null
                && source.terms().stream().noneMatch(term -> term.expression || term.spelling != null);
    }

    public TableName entryTable() {
        return new TableName("shardwright", "index_" + id);
    }

    /** The columns of the entry table that hold the terms, and are its shard key. */
    public List<String> termColumns() {
        return IntStream.rangeClosed(1, source.terms().size())
                .mapToObj(number -> "t" + number)
                .toList();
    }

    /** The entry table, as a move needs it. */
    public Table describeEntries() {
        Table.Builder entries = Table.builder(entryTable());
        for (int field = 0; field < source.terms().size(); field++) {
            entries.column(Column.of(
                    termColumns().get(field), source.terms().get(field).type().catalogName()));
        }
        return entries.column("row_key", "text").column("n", "smallint").build();
    }

    /** Its group before any entry has moved, if no data chose the boundaries. It follows from the nodes' names alone. */
    public Group firstGroup(List<String> nodes) {
        Placement placement = Placement.defaultFor(!options.ranged());
        List<KeyField> fields = source.terms().stream()
                .map(term -> new KeyField(term.type(), !options.ranged()))
                .toList();
        ShardMap map = placement.draw(nodes, List.of());
        return new Group(groupName, fields, placement, map);
    }

    public GlobalIndex withReady(boolean value) {
        return new GlobalIndex(id, groupName, table, options, source, value);
    }

    public GlobalIndex with(TableName otherTable, Options otherOptions, Source otherSource) {
        return new GlobalIndex(id, groupName, otherTable, otherOptions, otherSource, ready);
    }
}
