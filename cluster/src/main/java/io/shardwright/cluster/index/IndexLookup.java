package io.shardwright.cluster.index;

import com.fasterxml.jackson.core.type.TypeReference;
import io.shardwright.cluster.node.Base64Json;
import io.shardwright.core.key.KeyField;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.prune.KeyCondition;
import io.shardwright.core.schema.Table;
import io.shardwright.sql.plan.IndexQuery;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Asks one node of an index for the shard keys of matching rows. Any role can, and learns only what it could read. */
public final class IndexLookup {
    /** More matches than this are on every node, and reading them all would only delay the statement. */
    private static final int MOST_ENTRIES = 1_000;

    /** It takes {@link #parameters} as texts, and gives one text for {@link #keys}. */
    public static final String SQL = "SELECT shardwright.look_up($1, $2, " + MOST_ENTRIES + ")";

    private IndexLookup() {}

    public static List<String> parameters(IndexQuery query) {
        List<List<Object>> tests = new ArrayList<>();
        for (KeyCondition test : query.tests()) {
            if (test instanceof KeyCondition.In in) {
                KeyType type = query.index().source().terms().get(in.field()).type();
                tests.add(List.of(
                        in.field() + 1,
                        "in",
                        in.values().stream().map(type::format).toList()));
            } else if (test instanceof KeyCondition.Range range) {
                KeyType type = query.index().source().terms().get(range.field()).type();
                range.lower()
                        .ifPresent(bound -> tests.add(List.of(
                                range.field() + 1, bound.inclusive() ? ">=" : ">", type.format(bound.value()))));
                range.upper()
                        .ifPresent(bound -> tests.add(List.of(
                                range.field() + 1, bound.inclusive() ? "<=" : "<", type.format(bound.value()))));
            }
        }
        return List.of(query.index().id(), Base64Json.encode(tests));
    }

    /** Empty if the node has not told: there are too many, or this role or snapshot cannot use the index. */
    public static Optional<List<List<KeyValue>>> keys(IndexQuery query, Table table, String answer) {
        if (answer.isEmpty()) {
            return Optional.empty();
        }
        List<KeyField> fields = query.index().source().keyColumns().stream()
                .map(name ->
                        new KeyField(table.column(name).orElseThrow().keyType().orElseThrow(), false))
                .toList();
        return Optional.of(Base64Json.decode(answer, new TypeReference<List<List<@Nullable String>>>() {}).stream()
                .distinct()
                .map(texts -> Entry.values(texts, fields))
                .toList());
    }
}
