package io.shardwright.sql.ddl;

import com.google.common.base.Ascii;
import io.shardwright.core.layout.Distribution;
import io.shardwright.core.layout.Link;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.lexer.Tokens;
import io.shardwright.sql.parser.Cursor;
import io.shardwright.sql.parser.SyntaxException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * What a statement means for the placement of tables. The router sees to that before and after the statement.
 *
 * @param dropsTables whether it is a DROP TABLE, and so names all that it drops
 * @param referenced the tables to which it gives a sharded or reference table a foreign key
 * @param unplaced the sharded tables from which it takes the column or the parent that places their rows
 * @param attached present only if the partition or its root is distributed, as is {@code detached}
 */
public record TableChange(
        boolean mayAddForeignKeys,
        boolean dropsTables,
        List<TableName> referenced,
        List<TableName> unplaced,
        Optional<Partition> attached,
        Optional<Partition> detached) {
    /** A table that becomes a partition or stops being one, and the root of its partition tree. */
    public record Partition(TableName table, TableName root) {}

    public static TableChange read(String sql, DdlContext context) {
        Reader reader = new Reader(new Cursor(Tokens.of(sql)), context);
        try {
            reader.statement();
        } catch (SyntaxException e) {
            // The planner or the server will report it.
            reader = new Reader(reader.in, context);
        }
        return new TableChange(
                Ascii.toLowerCase(sql).contains("references"),
                reader.in.tokens().is(0, "drop") && reader.in.tokens().is(1, "table"),
                List.copyOf(reader.referenced),
                List.copyOf(reader.unplaced),
                reader.attached,
                reader.detached);
    }

    private static final class Reader {
        final Cursor in;
        final DdlContext context;
        final List<TableName> referenced = new ArrayList<>();
        final List<TableName> unplaced = new ArrayList<>();
        Optional<Partition> attached = Optional.empty();
        Optional<Partition> detached = Optional.empty();

        Reader(Cursor in, DdlContext context) {
            this.in = in;
            this.context = context;
        }

        void statement() {
            if (in.accept("drop", "table")) {
                in.accept("if", "exists");
                List<TableName> dropped = in.list(this::table).stream()
                        .flatMap(Optional::stream)
                        .map(Table::name)
                        .toList();
                PlacingRules.placingLinks(context.layout())
                        .filter(link -> dropped.contains(link.parent()) && !dropped.contains(link.child()))
                        .forEach(link -> unplaced.add(link.child()));
            } else if (in.accept("alter", "table") && !in.at("all", "in")) {
                in.accept("if", "exists");
                table().ifPresent(this::alteration);
            }
        }

        private void alteration(Table table) {
            TableName root = context.schema().root(table).name();
            boolean distributed = isDistributed(table);
            if (in.accept("attach", "partition")) {
                attached = table().filter(other -> other.isTable()
                                && !other.partition()
                                && !other.name().equals(root)
                                && table.kind() == Table.Kind.PARTITIONED
                                && (distributed || isDistributed(other)))
                        .map(other -> new Partition(other.name(), root));
            } else if (in.accept("detach", "partition")) {
                detached = table().filter(other -> distributed).map(other -> new Partition(other.name(), root));
            }
            while (distributed && in.skipTo("references", "drop")) {
                if (in.accept("references")) {
                    table().ifPresent(target -> referenced.add(target.name()));
                } else if (in.accept("drop") && !in.atAny("constraint", "default", "not")) {
                    in.accept("column");
                    in.accept("if", "exists");
                    dropColumn(table, in.label());
                }
            }
        }

        private void dropColumn(Table table, String column) {
            if (context.layout().distribution(table.name()) instanceof Distribution.Sharded sharded
                    && sharded.keyColumns().contains(column)) {
                unplaced.add(table.name());
            }
            PlacingRules.linksThrough(context, table.name(), column)
                    .map(Link::child)
                    .forEach(unplaced::add);
        }

        private boolean isDistributed(Table table) {
            return !(context.distribution(table) instanceof Distribution.Unsharded);
        }

        private Optional<Table> table() {
            return context.table(DdlPlanBuilder.relation(in));
        }
    }
}
