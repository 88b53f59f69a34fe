package io.shardwright.sql.planner.analysis;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.sql.bind.Conjunct;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Reference;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.syntax.Expression;
import org.jspecify.annotations.Nullable;

/** Refuses to take {@code ctid} for a row's identity across nodes, since each node has its own rows at each address. */
public final class RowAddresses {
    private RowAddresses() {}

    public static void check(Analysis analysis) {
        for (Source source : analysis.bindings.sources()) {
            if (source.kind() == Source.Kind.TABLE
                    && source.references().stream()
                            .anyMatch(reference ->
                                    isAddress(reference.field()) && !isComparedOnOneNode(analysis, source, reference))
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
