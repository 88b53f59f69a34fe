package io.shardwright.sql.route;

import io.shardwright.core.key.KeyType;
import io.shardwright.core.layout.Link;
import io.shardwright.core.schema.Table;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.plan.IdColumns;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.prune.RowProbe;
import java.util.ArrayList;
import java.util.List;

/**
 * A column of a statement's result that holds the id of a row on the node which gives that result.
 *
 * @param position counts from 0
 */
public record ReturnedId(int position, KeyType type, IdColumns columns) {
    static List<ReturnedId> of(Block root, PlanningContext context) {
        List<ReturnedId> returned = new ArrayList<>();
        for (int position = 0; position < root.outputs().size(); position++) {
            Field field = root.outputs().get(position).field();
            if (field != null
                    && field.source().kind() == Source.Kind.TABLE
                    && field.keyType().isPresent()) {
                Table table = context.schema().root(field.source().table());
                for (IdColumns id : heldBy(table, field.column().orElseThrow().name(), context)) {
                    returned.add(new ReturnedId(position, field.keyType().get(), id));
                }
            }
        }
        return List.copyOf(returned);
    }

    private static List<IdColumns> heldBy(Table table, String column, PlanningContext context) {
        List<IdColumns> ids = new ArrayList<>();
        if (context.layout().shardedTables().containsKey(table.name())) {
            ids.addAll(RowProbe.idsOf(table, context));
            ids.removeIf(id -> !id.names().equals(List.of(column)));
            for (Link link : context.layout().links()) {
                if (link.child().equals(table.name()) && link.columns().equals(List.of(column))) {
                    IdColumns.referredTo(link, context).ifPresent(ids::add);
                }
            }
        }
        return ids;
    }
}
