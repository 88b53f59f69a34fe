package io.shardwright.sql.planner.analysis;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.Distribution;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Table;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Conjunct;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Output;
import io.shardwright.sql.bind.Reference;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.SelectItem;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Refuses to take {@code ctid} for a row's identity across nodes, since each node has its own rows at each address. */
public final class RowAddresses {
    private RowAddresses() {}

    public static void check(Analysis analysis) {
        for (Source source : analysis.bindings.sources()) {
            if (source.kind() == Source.Kind.TABLE
                    && source.references().stream()
                            .anyMatch(reference -> isAddress(reference.field())
                                    && !isComparedOnOneNode(analysis, source, reference)
                                    && !comesWithKey(analysis, reference))
                    && !analysis.partNeeds.own(source).accesses().isEmpty()
                    && analysis.onlyNode(analysis.needs()).isEmpty()) {
                throw ShardwrightException.refusal(
                        "A ctid does not identify a row of the sharded table "
                                + source.table().name() + " across nodes.",
                        "Use the primary key, or give the shard key so that one node runs the statement.");
            }
        }
    }

    public static boolean isAddress(@Nullable Field field) {
        return field != null && field.isSystem() && field.name().equals("ctid");
    }

    /**
     * The fields that, with an address, name one row in the cluster. There are none for another field, for a key that may be
     * NULL, or if the table has partitions, each with addresses of its own.
     */
    public static List<Field> keyBeside(Analysis analysis, @Nullable Field address) {
        if (address == null || !isAddress(address)) {
            return List.of();
        }
        Table table = address.source().table();
        return table.kind() == Table.Kind.TABLE
                        && analysis.context.distribution(table) instanceof Distribution.Sharded sharded
                        && sharded.decidingColumns().stream()
                                .allMatch(name -> table.column(name)
                                        .filter(Column::notNull)
                                        .isPresent())
                ? sharded.decidingColumns().stream()
                        .map(address.source()::field)
                        .toList()
                : List.of();
    }

    public static boolean areOfOneTable(Field first, Field second) {
        return first.source().table().name().equals(second.source().table().name());
    }

    /** Whether an address is only shown beside its key, or compared together with it. */
    private static boolean comesWithKey(Analysis analysis, Reference reference) {
        Block root = analysis.root();
        List<Field> key = keyBeside(analysis, reference.field());
        if (!key.isEmpty()
                && root.items().stream().anyMatch(item -> item.expression() == reference.node())
                && root.outputs().stream().map(Output::field).toList().containsAll(key)) {
            return true;
        }
        return analysis.bindings.blocks().stream()
                .flatMap(block -> block.conjuncts().stream())
                .map(conjunct -> sides(analysis, conjunct.expression()))
                .filter(sides ->
                        sides.stream().anyMatch(side -> side.stream().anyMatch(each -> each == reference.node())))
                .anyMatch(sides -> sides.stream().allMatch(side -> isAddressAndKey(analysis, side, reference)));
    }

    /** The two rows of values that a condition compares, if it does. */
    private static List<List<Expression>> sides(Analysis analysis, @Nullable Expression condition) {
        if (condition instanceof Expression.Operation operation
                && operation.operands().size() == 2
                && operation.operands().get(0) instanceof Expression.Row left
                && operation.operands().get(1) instanceof Expression.Row right) {
            return List.of(left.fields(), right.fields());
        } else if (condition instanceof Expression.Subquery in && in.operand() instanceof Expression.Row row) {
            return List.of(
                    row.fields(),
                    analysis.bindings.block(in).items().stream()
                            .map(SelectItem::expression)
                            .toList());
        }
        return List.of();
    }

    private static boolean isAddressAndKey(Analysis analysis, List<Expression> row, Reference like) {
        List<Field> fields = row.stream().map(analysis.bindings::field).toList();
        Field address = fields.isEmpty() ? null : fields.get(0);
        List<Field> key = keyBeside(analysis, address);
        return address != null
                && !key.isEmpty()
                && areOfOneTable(address, Objects.requireNonNull(like.field()))
                && key.equals(fields.subList(1, fields.size()));
    }

    /** As in {@code a.key = b.key AND a.ctid < b.ctid}, the way to find duplicates. */
    private static boolean isComparedOnOneNode(Analysis analysis, Source source, Reference reference) {
        return analysis.colocation.ofRows(source.block()).isPresent()
                && source.filters().stream().anyMatch(filter -> comparesAddresses(filter, reference));
    }

    private static boolean comparesAddresses(Conjunct filter, Reference reference) {
        return filter.expression() instanceof Expression.Operation operation
                && operation.span().contains(reference.node().span())
                && operation.operands().stream().allMatch(Expression.ColumnRef.class::isInstance)
                && filter.references().stream().map(Reference::field).allMatch(RowAddresses::isAddress);
    }
}
