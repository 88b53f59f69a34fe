package io.shardwright.app.rehearsal;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import io.shardwright.advisor.source.DataTable;
import io.shardwright.advisor.source.Sources;
import io.shardwright.core.layout.Link;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Quoting;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.postgresql.copy.CopyIn;
import org.postgresql.copy.CopyOut;

/** Copies a random sample of each table, and then every row that a foreign key or placing link of a copied row points at. */
record RowCopy(Database source, Database target, Schema schema, List<Link> placingLinks, Consumer<String> progress) {
    private static final int KEYS_PER_REQUEST = 5_000;

    /** A chain of rows that point at each other, as in a thread of replies, is followed for this many links. */
    private static final int MOST_ROUNDS = 100;

    /** @param mostRows about how many to draw from one table */
    void run(List<DataTable> tables, long mostRows) throws SQLException {
        Set<TableName> grown = new HashSet<>();
        Set<TableName> partial = new HashSet<>();
        for (DataTable table : tables) {
            progress.accept("Copying rows of " + table.name());
            String sample = "";
            if (table.rows() > mostRows) {
                partial.add(table.name());
                boolean byRow = table.sampling()
                        .map(DataTable.Sampling::independentRows)
                        .orElse(true);
                sample = "TABLESAMPLE %s (%s) REPEATABLE (%d)"
                        .formatted(
                                byRow ? "BERNOULLI" : "SYSTEM",
                                100.0 * (double) mostRows / (double) table.rows(),
                                table.name().sql().hashCode());
            }
            copy(table.name(), sample);
            grown.add(table.name());
        }
        for (int round = 0; round < MOST_ROUNDS && !grown.isEmpty(); round++) {
            Set<TableName> children = grown;
            grown = new HashSet<>();
            for (Table child : schema.tables()) {
                for (ForeignKey key : references(child)) {
                    TableName parent = schema.root(schema.table(key.target()).orElseThrow())
                            .name();
                    if (children.contains(schema.root(child).name())
                            && partial.contains(parent)
                            && copyParents(child, key)) {
                        grown.add(parent);
                    }
                }
            }
        }
    }

    private List<ForeignKey> references(Table child) {
        return Stream.concat(
                        child.foreignKeys().stream(),
                        placingLinks.stream()
                                .filter(link -> link.child().equals(child.name()))
                                .map(Link::asForeignKey))
                .toList();
    }

    private boolean copyParents(Table child, ForeignKey key) throws SQLException {
        Table parent = schema.table(key.target()).orElseThrow();
        String parentKey = Quoting.identifiers(key.targetColumns());
        List<List<Optional<String>>> missing =
                target.rows("SELECT %1$s FROM %2$s WHERE (%1$s) IS NOT NULL EXCEPT SELECT %3$s FROM %4$s"
                        .formatted(Quoting.identifiers(key.columns()), rowsOf(child), parentKey, rowsOf(parent)));
        long copied = 0;
        for (List<List<Optional<String>>> some : Lists.partition(missing, KEYS_PER_REQUEST)) {
            progress.accept("Copying the rows of " + parent.name() + " that others refer to");
            String arrays = IntStream.range(0, key.columns().size())
                    .mapToObj(position -> some.stream()
                            .map(row -> Quoting.literal(row.get(position).orElseThrow()))
                            .collect(joining(
                                    ",",
                                    "pg_catalog.unnest(ARRAY[",
                                    "]::"
                                            + parent.column(key.targetColumns().get(position))
                                                    .orElseThrow()
                                                    .type() + "[])")))
                    .collect(joining(", "));
            copied += copy(parent.name(), "WHERE (%s) IN (SELECT %s)".formatted(parentKey, arrays));
        }
        return copied > 0;
    }

    private long copy(TableName name, String clause) throws SQLException {
        Table table = schema.table(name).orElseThrow();
        String columns = Quoting.identifiers(table.columns().stream()
                .filter(column -> !column.generated())
                .map(Column::name)
                .toList());
        if (columns.isEmpty()) {
            return 0;
        }
        CopyIn in = target.copies().copyIn("COPY %s (%s) FROM STDIN".formatted(name.sql(), columns));
        CopyOut out = source.copies()
                .copyOut("COPY (SELECT %s FROM %s AS %s %s) TO STDOUT"
                        .formatted(columns, rowsOf(table), Sources.MARK, clause));
        for (byte[] row = out.readFromCopy(); row != null; row = out.readFromCopy()) {
            in.writeToCopy(row, 0, row.length);
        }
        return in.endCopy();
    }

    /** Tables that inherit from it are tables of their own. */
    static String rowsOf(Table table) {
        return (table.kind() == Table.Kind.PARTITIONED ? "" : "ONLY ")
                + table.name().sql();
    }
}
