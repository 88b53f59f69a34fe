package io.shardwright.sql.planner.rewrite;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Reference;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Edits;
import io.shardwright.sql.syntax.Expression;
import java.util.List;

/**
 * Puts a view's definition in its place. The client's own privileges and policies then apply to what the view reads, so
 * this is done only where they give what the owner's would.
 *
 * <pre>
 * SELECT a FROM v
 * SELECT a FROM (SELECT x FROM public.t) AS v (a)
 * </pre>
 */
public final class ExpandView {
    private ExpandView() {}

    static void apply(Analysis analysis, Source source, Edits edits) {
        Grants grants = new Grants(analysis);
        grants.require(Grants.CLIENT, source);
        if (!grants.clientCanRunDefinition(source)) {
            throw ShardwrightException.refusal(
                    "The view " + source.table().name() + " must be taken apart to run across nodes, and would then"
                            + " read its tables with your privileges and row security in place of its owner's.",
                    "Give the shard key, so that one node runs it. Or grant access to its tables and, if they have"
                            + " row security, set security_invoker on the view.");
        }
        grants.requireOwnersUse(source);
        replace(source, source.table().view().orElseThrow().definition().strip(), edits);
    }

    /** Puts a query that gives a view's rows in its place. */
    public static void replace(Source source, String query, Edits edits) {
        String alias = Quoting.identifier(source.name());
        List<String> columns = source.fields().stream().map(Field::name).toList();
        // OFFSET keeps the statement's conditions from running on rows that the barrier hides.
        String definition = source.table().view().orElseThrow().securityBarrier()
                ? "SELECT * FROM (" + query + ") AS " + alias + " OFFSET 0"
                : query;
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
}
