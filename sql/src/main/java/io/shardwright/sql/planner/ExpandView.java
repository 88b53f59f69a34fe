package io.shardwright.sql.planner;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.schema.Quoting;
import io.shardwright.core.schema.Table;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Reference;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.syntax.Expression;
import java.util.List;
import java.util.Objects;

/**
 * Puts a view's definition in its place. The client's own privileges then apply to what the view reads.
 *
 * <pre>
 * SELECT a FROM v
 * SELECT a FROM (SELECT x FROM public.t) AS v (a)
 * </pre>
 */
final class ExpandView {
    private ExpandView() {}

    static void apply(Source source, Edits edits) {
        Table.View view = source.table().view().orElseThrow();
        if (!view.securityInvoker()) {
            refuseRowSecurity(source, Objects.requireNonNull(source.body()));
        }
        String alias = Quoting.identifier(source.name());
        List<String> columns = source.fields().stream().map(Field::name).toList();
        // OFFSET keeps the statement's conditions from running on rows that the barrier hides.
        String definition = view.securityBarrier()
                ? "SELECT * FROM (" + view.definition().strip() + ") AS " + alias + " OFFSET 0"
                : view.definition().strip();
        edits.replace(
                source.span(),
                "(" + definition + ") AS " + alias
                        + (columns.isEmpty() ? "" : " (" + Quoting.identifiers(columns) + ")"));
        for (Reference reference : source.references()) {
            if (reference.node() instanceof Expression.ColumnRef column
                    && column.name().parts().size() > 2) {
                edits.replace(
                        column.span(),
                        alias + "." + Quoting.identifier(column.name().simple()));
            } else if (reference.node() instanceof Expression.Star star
                    && star.qualifier().size() > 1) {
                edits.replace(star.span(), alias + ".*");
            }
        }
    }

    /** A view reads its tables as its owner, whose policies are not the client's. */
    private static void refuseRowSecurity(Source view, Block block) {
        for (Source source : block.sources()) {
            if (source.kind() == Source.Kind.TABLE
                    && source.table().rowSecurity().enabled()) {
                throw ShardwrightException.refusal(
                        "The view " + view.table().name() + " must be taken apart to run across nodes, and would then"
                                + " apply your row security on "
                                + source.table().name() + " in place of its owner's.",
                        "Set security_invoker on the view, or give the shard key so that one node runs it.");
            }
        }
        block.children().forEach(child -> refuseRowSecurity(view, child));
    }
}
