package io.shardwright.advisor.output;

import static io.shardwright.core.text.Quoting.identifier;
import static io.shardwright.core.text.Quoting.literal;

import com.fasterxml.jackson.databind.node.TextNode;
import com.google.common.collect.ImmutableList;
import com.google.common.graph.Traverser;
import io.shardwright.advisor.advice.Advice.Script;
import io.shardwright.advisor.advice.Proposal;
import io.shardwright.advisor.advice.Words;
import io.shardwright.advisor.source.DataTable;
import io.shardwright.advisor.source.Dataset;
import io.shardwright.advisor.source.Target;
import io.shardwright.core.design.GroupDesign;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.TableName;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;

/** Writes the commands that carry out a design on MongoDB or on Citus. */
public final class Scripts {
    private Scripts() {}

    public static List<Script> of(Proposal proposal, Dataset dataset) {
        if (proposal.design().groups().isEmpty()) {
            return List.of();
        }
        return List.of(
                dataset.target() == Target.MONGODB
                        ? new Script("MongoDB", mongodb(proposal))
                        : new Script("Citus", citus(proposal, dataset)));
    }

    private static List<String> mongodb(Proposal proposal) {
        List<String> lines = new ArrayList<>();
        for (GroupDesign group : proposal.design().groups()) {
            group.tables().forEach((table, key) -> {
                String database = table.schema().equals(TableName.DEFAULT_SCHEMA)
                        ? "db"
                        : "db.getSiblingDB(" + quoted(table.schema()) + ")";
                String namespace = table.schema().equals(TableName.DEFAULT_SCHEMA)
                        ? "db.getName() + " + quoted("." + table.name())
                        : quoted(table.schema() + "." + table.name());
                String fields = key.fields().stream()
                        .map(field -> quoted(field.name()) + (field.hashed() ? ": \"hashed\"" : ": 1"))
                        .collect(Collectors.joining(", ", "{", "}"));
                lines.add(database + ".getCollection(" + quoted(table.name()) + ").createIndex(" + fields + ")");
                lines.add("sh.shardCollection(" + namespace + ", " + fields + ")");
            });
        }
        return lines;
    }

    private static String quoted(String text) {
        return new TextNode(text).toString();
    }

    /** Citus hashes one column, and wants it in every unique key and in every foreign key between sharded tables. */
    private static List<String> citus(Proposal proposal, Dataset dataset) {
        List<String> lines = new ArrayList<>();
        for (TableName table : parentsFirst(proposal.design().reference(), dataset)) {
            lines.add("SELECT create_reference_table(" + literal(table.sql()) + ");");
        }
        for (GroupDesign group : proposal.design().groups()) {
            ShardKey shape = group.key();
            if (shape.fields().size() > 1 || !shape.startsHashed()) {
                lines.add(comment(
                        "Citus hashes one column, so it cannot place rows by " + shape + "; this is the nearest."));
            }
            List<TableName> tables = parentsFirst(group.tables().keySet(), dataset);
            for (TableName table : tables) {
                String column = firstField(group.tables(), table);
                dataset.table(table).ifPresent(data -> preconditions(data, group.tables(), lines));
                String partner =
                        table.equals(tables.get(0)) ? "none" : tables.get(0).sql();
                lines.add("SELECT create_distributed_table(%s, %s, colocate_with => %s);"
                        .formatted(literal(table.sql()), literal(column), literal(partner)));
            }
        }
        return lines;
    }

    private static void preconditions(DataTable table, Map<TableName, ShardKey> group, List<String> lines) {
        String column = firstField(group, table.name());
        List<String> lacking = new ArrayList<>();
        table.uniqueKeys().stream()
                .filter(index -> !index.fields().contains(column))
                .forEach(index -> lacking.add(index.name()));
        table.foreignKeys().stream()
                .filter(key -> group.containsKey(key.target()) && !key.columns().contains(column))
                .forEach(key -> lacking.add(key.name()));
        if (table.field(column).isEmpty()) {
            lines.add(comment("First add the column " + identifier(column) + " to " + table.name() + "."));
        }
        if (!lacking.isEmpty()) {
            lines.add(comment("First add " + identifier(column) + " to " + Words.list(lacking) + "."));
        }
    }

    private static String firstField(Map<TableName, ShardKey> group, TableName table) {
        return Objects.requireNonNull(group.get(table)).names().get(0);
    }

    /** A name with a line break in it must not end the comment. */
    private static String comment(String text) {
        return "-- " + text.replaceAll("\\R", " ");
    }

    private static List<TableName> parentsFirst(Collection<TableName> tables, Dataset dataset) {
        Traverser<TableName> toParents = Traverser.forGraph(table -> dataset.table(table).stream()
                .flatMap(data -> data.foreignKeys().stream())
                .map(ForeignKey::target)
                .filter(tables::contains)
                .toList());
        return ImmutableList.copyOf(toParents.depthFirstPostOrder(tables));
    }
}
