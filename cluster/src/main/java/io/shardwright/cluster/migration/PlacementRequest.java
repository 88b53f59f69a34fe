package io.shardwright.cluster.migration;

import com.fasterxml.jackson.core.type.TypeReference;
import io.shardwright.cluster.metadata.PlacedTables.Placed;
import io.shardwright.cluster.node.Base64Json;
import io.shardwright.core.design.ParentDesign;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.layout.ShardedTable;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.TableName;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A call of one of the procedures in {@code place.sql}. */
public record PlacementRequest(
        Kind kind,
        TableName table,
        @Nullable String group,
        @Nullable TableName parent,
        List<String> columns) {
    /** For the home node, before a statement that may call one. */
    public static final String OPEN = "SELECT pg_catalog.set_config('shardwright.placements', '[]', true)";

    /** For the home node, after that statement: one text, for {@link #parse}. */
    public static final String TAKE = "SELECT shardwright.take_placements()";

    /** What is asked for. */
    public enum Kind {
        BY_KEY,
        WITH_PARENT,
        REFERENCE,
        UNSHARDED,
        /** The table stays a reference table, and its copies are made again. */
        NEW_COPIES
    }

    public static List<PlacementRequest> parse(String encoded) {
        return Base64Json.decode(encoded, new TypeReference<>() {});
    }

    /** Empty for an unsharded table. */
    public Optional<Placed> placement(Schema schema, Layout layout) {
        return switch (kind) {
            case BY_KEY -> Optional.of(byKey(layout));
            case WITH_PARENT -> Optional.of(withParent(schema, layout));
            case REFERENCE, NEW_COPIES -> Optional.of(new Placed(table, Optional.empty(), List.of(), false));
            case UNSHARDED -> Optional.empty();
        };
    }

    private Placed byKey(Layout layout) {
        Group known = group == null || layout.tablesOf(group).isEmpty() ? null : layout.group(group);
        if (known == null) {
            throw ShardwrightException.badInput(
                    "There is no group " + group + ".",
                    "\"shardwright design\" shows the groups, and \"shardwright apply\" makes a new one.");
        } else if (known.fields().size() != columns.size()) {
            throw ShardwrightException.badInput(
                    "The key of group %s does not have %d columns.".formatted(group, columns.size()),
                    "Name " + known.fields().size() + ", in the order of the key's fields.");
        }
        return new Placed(table, Optional.of(known.name()), columns, false);
    }

    private Placed withParent(Schema schema, Layout layout) {
        ShardedTable sharded = parent == null ? null : layout.shardedTables().get(parent);
        if (parent == null || sharded == null) {
            throw ShardwrightException.badInput(
                    "The parent of %s, %s, is not a sharded table.".formatted(table, parent),
                    "Place the parent first.");
        }
        return Placed.child(
                sharded.group(),
                new ParentDesign(parent, columns, List.of())
                        .completed(table, schema)
                        .linkFrom(table));
    }
}
