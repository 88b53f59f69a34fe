package io.shardwright.sql.planner.write;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.Distribution;
import io.shardwright.core.schema.Column;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.bind.Bindings;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Insertion;
import io.shardwright.sql.bind.Joined;
import io.shardwright.sql.bind.Markers;
import io.shardwright.sql.bind.Reference;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.bind.WriteTarget;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.CommonTablePrefix;
import io.shardwright.sql.planner.analysis.Fingerprints;
import io.shardwright.sql.planner.analysis.NumberTypes;
import io.shardwright.sql.planner.analysis.Planning;
import io.shardwright.sql.planner.analysis.Remainder;
import io.shardwright.sql.planner.analysis.Spread;
import io.shardwright.sql.planner.read.ShipInputs;
import io.shardwright.sql.route.Effect;
import io.shardwright.sql.route.Needs;
import io.shardwright.sql.syntax.Expression;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Gives each node the source rows of a MERGE whose keys it owns, so that it alone tells whether they match.
 *
 * <pre>
 * MERGE INTO t USING s ON t.k = s.a WHEN NOT MATCHED THEN INSERT (k) VALUES (s.a)
 *
 * 1: SELECT CAST(s.a AS bigint), s.* FROM s
 *    MERGE INTO t USING {1, split by its first column} AS s ON t.k = s.a WHEN NOT MATCHED THEN ...
 * </pre>
 */
record PartitionMerge(Planning planning, Analysis analysis, List<Insertion> insertions, Distribution.Sharded sharded) {
    int apply(Remainder remainder, Spread<Field> targetRows, Needs needs) {
        Block write = analysis.root();
        Joined join = (Joined) write.from().get(0);
        if (join.keepsLeft()) {
            throw ShardwrightException.refusal(
                    "A MERGE that both inserts and acts on rows NOT MATCHED BY SOURCE needs a source in its target's group.",
                    "Split it into a MERGE and a DELETE or UPDATE, in one transaction.");
        }
        if (!(join.right() instanceof Source source)
                || source.name().isEmpty()
                || source.references().stream().anyMatch(PartitionMerge::dependsOnWidth)) {
            throw ShardwrightException.refusal(
                    "The source of a MERGE that inserts across nodes must be one named relation, used by its columns.",
                    "Put it in a subquery with an alias, and list columns in place of * or its whole row.");
        }
        String alias = Quoting.identifier(source.name());
        List<String> columns = new ArrayList<>();
        List<Integer> keyColumns = PartitionInsert.addKey(
                analysis, insertions.get(0), sharded, columns, column -> analysis.sql(keyOf(column, join, source)));
        for (Insertion insertion : insertions) {
            for (Expression value : insertion.rows().get(0)) {
                if (drawsFromSequence(value)) {
                    String name = analysis.names.column();
                    columns.add(analysis.sql(value) + " AS " + name);
                    remainder.edits.replace(value.span(), alias + "." + name);
                }
            }
        }
        String with = analysis.prefix.of(List.of(source), List.of(), write).orElseThrow(CommonTablePrefix::refusal);
        int rows = planning.part(with + "SELECT " + String.join(", ", columns) + ", " + alias + ".* FROM "
                + analysis.sql(source.item()));
        remainder.edits.replace(source.span(), Markers.rows(rows) + " AS " + alias);
        ShipInputs.toNodes(planning, remainder, write.sources(), targetRows);
        return planning.builder.add(analysis.write(
                        "each source row goes to the node of its key", needs, remainder.sql())
                .partitioning(analysis.layout(), PartitionInsert.partition(analysis, sharded, rows, keyColumns)));
    }

    private static boolean dependsOnWidth(Reference reference) {
        return reference.node() instanceof Expression.Star
                || reference.kind() == Reference.Kind.ROW
                || (reference.node() instanceof Expression.ColumnRef column
                        && column.name().parts().size() > 2);
    }

    /** A value is then drawn for the rows that match too, which only leaves gaps. */
    private boolean drawsFromSequence(Expression value) {
        Needs needs = analysis.partNeeds.in(value);
        return needs.has(Effect.USES_SEQUENCES)
                && !needs.has(Effect.WRITES)
                && analysis.bindings.subqueriesIn(value).isEmpty();
    }

    /** The value that ON makes equal to a key column, and that every INSERT gives that column. */
    private Expression keyOf(Column column, Joined join, Source source) {
        WriteTarget target = insertions.get(0).target();
        Optional<Field> key = target.nameOf(column.name()).map(target.named()::field);
        for (Expression condition : join.on()) {
            if (condition instanceof Expression.Operation equals && equals.isBinary("=")) {
                for (List<Expression> pair : Bindings.pairs(
                        equals.operands().get(0), equals.operands().get(1))) {
                    for (int side = 0; side < 2; side++) {
                        Expression value = pair.get(1 - side);
                        if (key.isPresent()
                                && analysis.bindings.field(pair.get(side)) == key.get()
                                && isKeyOfNewRows(value, column, source)) {
                            return value;
                        }
                    }
                }
            }
        }
        throw ShardwrightException.refusal(
                "No one node can tell that a source row of this MERGE matches nothing, since ON and INSERT do not give "
                        + column.name() + " the same value.",
                "Match on the whole shard key, and insert the value that was matched.");
    }

    private boolean isKeyOfNewRows(Expression value, Column column, Source source) {
        Field field = analysis.bindings.field(value);
        // A float can equal two keys, and so can text where one side ignores trailing spaces or letter case.
        boolean looseText = field != null
                && field.column().flatMap(Column::collation).isPresent()
                && field.keyType()
                        .filter(column.keyType().orElseThrow()::agreesWith)
                        .isEmpty();
        boolean comparesAsKey = !looseText
                && new NumberTypes(analysis)
                        .of(value)
                        .filter(type -> type == NumberTypes.Type.FLOAT4 || type == NumberTypes.Type.FLOAT8)
                        .isEmpty();
        Fingerprints fingerprints = new Fingerprints(analysis);
        return comparesAsKey
                && analysis.bindings.subqueriesIn(value).isEmpty()
                && !analysis.isVolatile(value)
                && analysis.bindings.referencesIn(value).stream()
                        .allMatch(reference -> reference.sources().equals(List.of(source)))
                && insertions.stream().allMatch(insertion -> {
                    Expression inserted = Insertion.value(insertion.rows().get(0), insertion.valuePosition(column));
                    return inserted != null && fingerprints.of(inserted) == fingerprints.of(value);
                });
    }
}
