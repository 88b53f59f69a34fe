package io.shardwright.cluster.index;

import com.fasterxml.jackson.core.type.TypeReference;
import com.google.common.collect.Streams;
import io.shardwright.cluster.node.Base64Json;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.design.Obstacle;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An ordinary index, as the home node describes it. A global index is made from one.
 *
 * @param storage its {@code relfilenode}; 0 if it is partitioned
 * @param table by its root
 * @param ofPartition whether it is on one partition only
 * @param linked whether it is unique and contains a link, so that rows which it takes for equal lie on one node
 * @param partitions the OIDs of the table's
 */
public record LocalIndex(
        long oid,
        long storage,
        String name,
        TableName table,
        boolean ofPartition,
        boolean valid,
        boolean unique,
        boolean primary,
        boolean deferrable,
        boolean nullsEqual,
        boolean linked,
        @Nullable String predicate,
        List<Long> partitions,
        List<String> usedColumns,
        boolean callsUserCode,
        List<Element> elements) {
    /** For the indexes of all sharded tables: a SELECT of one text, for {@link #parse}. Any role can run it. */
    static final String QUERY = """
            SELECT shardwright.local_indexes(ARRAY(
                SELECT relation FROM shardwright.placed_table WHERE NOT pg_catalog.starts_with(group_name, 'index:')))""";

    /**
     * A column or an expression.
     *
     * @param type below all domains
     * @param plainEquality whether values are equal only as the type's own operator and a deterministic collation say
     * @param spelling how its values can be compared as text, if its type is no key's
     * @param labels those of its enum, in their order
     */
    record Element(
            String text,
            boolean expression,
            String type,
            boolean plainEquality,
            GlobalIndex.@Nullable Spelling spelling,
            List<String> labels) {
        Optional<KeyType> termType() {
            return spelling != null
                    ? Optional.of(KeyType.TEXT)
                    : KeyType.named(type).map(KeyType::widest);
        }
    }

    static List<LocalIndex> parse(String encoded) {
        return Base64Json.decode(encoded, new TypeReference<>() {});
    }

    static List<LocalIndex> read(NodeSession home, Collection<TableName> tables) {

        return parse(home.text(
                """
                SELECT shardwright.local_indexes(ARRAY(
                    SELECT c.oid::regclass FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
                    WHERE (n.nspname::text, c.relname::text) IN (SELECT * FROM unnest(?::text[], ?::text[]))))""",
                tables.stream().map(TableName::schema).toArray(String[]::new),
                tables.stream().map(TableName::name).toArray(String[]::new)));
    }

    /** Whether both are one index, of the same values. A change of type that rewrites no row keeps the storage. */
    public boolean continues(LocalIndex other) {
        return oid == other.oid || (storage != 0 && storage == other.storage);
    }

    /** Whether an enum's label has been renamed since, which changes the entries though no row has changed. */
    boolean lostLabelsOf(LocalIndex earlier) {
        return Streams.zip(
                        elements.stream(), earlier.elements.stream(), (now, was) -> now.labels.containsAll(was.labels))
                .anyMatch(kept -> !kept);
    }

    public boolean isBehind(GlobalIndex index) {
        return table.equals(index.table()) && name.equals(index.source().localIndex());
    }

    /** Whether it indexes every row by just these columns, in this order. */
    boolean isOn(List<String> columns) {
        return valid
                && !ofPartition
                && predicate == null
                && elements.stream().allMatch(element -> !element.expression && element.plainEquality)
                && elements.stream().map(Element::text).toList().equals(columns);
    }

    /** Whether it is unique and only a global index can make that hold across nodes. */
    boolean needsGlobal(Table described, List<String> keyColumns) {
        return !linked && needsGlobalOrLink(described, keyColumns);
    }

    /**
     * The same, were there no links but those that place tables. An {@link IdCheck} keeps a primary key with a generated
     * id unique, as does any key with one that could not have a global index.
     */
    boolean needsGlobalOrLink(Table described, List<String> keyColumns) {
        List<String> columns = elements.stream()
                .filter(element -> !element.expression && element.plainEquality)
                .map(Element::text)
                .toList();
        if (!unique || !valid || columns.containsAll(keyColumns)) {
            return false;
        }
        boolean generated = columns.stream()
                .flatMap(name -> described.column(name).stream())
                .anyMatch(Column::isGeneratedId);
        return !generated || (!primary && obstacle(true).isEmpty());
    }

    /** Why no global index can be made from it. */
    Optional<Obstacle> obstacle(boolean enforced) {
        String cause = elements.stream()
                .filter(element -> !element.plainEquality || element.termType().isEmpty())
                .map(element -> element.plainEquality
                        ? element.text + " is of type " + element.type
                                + ", whose values cannot be compared across nodes"
                        : element.text + " has a nondeterministic collation or an operator class of its own")
                .findFirst()
                .orElse(null);
        if (ofPartition) {
            cause = "it is on one partition only";
        } else if (enforced && deferrable) {
            cause = "it is deferrable";
        } else if (callsUserCode) {
            cause = "it calls a function that is not built in";
        }
        return Optional.ofNullable(cause)
                .map(reason -> new Obstacle(
                        "%s %s on %s needs a global index, and cannot have one: %s."
                                .formatted(unique ? "Unique key" : "Index", name, table, reason),
                        "Change that, or add the shard key's columns to it."));
    }

    /** What a global index takes from it. It must have no {@link #obstacle}. */
    GlobalIndex.Source source(List<String> keyColumns) {
        return new GlobalIndex.Source(
                name,
                elements.stream()
                        .map(element -> new GlobalIndex.Term(
                                element.text,
                                element.expression,
                                element.termType().orElseThrow(),
                                element.spelling))
                        .toList(),
                predicate,
                nullsEqual,
                keyColumns,
                Stream.concat(usedColumns.stream(), keyColumns.stream())
                        .distinct()
                        .toList());
    }

    /** The options of the global index that a unique key gets by itself. */
    GlobalIndex.Options enforcing() {
        return new GlobalIndex.Options(new TableName(table.schema(), name).toString(), true, true, false, false);
    }
}
