package io.shardwright.sql.prune;

import io.shardwright.core.layout.Distribution;
import io.shardwright.core.layout.Group;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.plan.IdColumns;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.plan.References;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * A way to learn the nodes of a scan that is joined by its id to a column of another scan, whose own nodes ids can tell. If
 * those nodes have every row that the column refers to, no other node is needed.
 */
public record ReferenceProbe(TableName table, RowProbe rows, String column, IdColumns target) {
    public static List<ReferenceProbe> of(Source scan, Restrictions restrictions, PlanningContext context) {
        List<ReferenceProbe> probes = new ArrayList<>();
        Table root = context.schema().root(scan.table());
        for (IdColumns id : RowProbe.idsOf(root, context)) {
            if (id.names().size() > 1) {
                continue;
            }
            for (Field origin :
                    restrictions.flows().origins(scan.field(id.names().get(0)))) {
                Source other = origin.source();
                if (other != scan
                        && !origin.isSystem()
                        && other.kind() == Source.Kind.TABLE
                        && isOneGroup(root, other.table(), context)) {
                    String column = origin.column().orElseThrow().name();
                    RowProbe.of(other, restrictions, context)
                            .forEach(rows ->
                                    probes.add(new ReferenceProbe(context.rootName(other.table()), rows, column, id)));
                }
            }
        }
        return probes;
    }

    private static boolean isOneGroup(Table one, Table other, PlanningContext context) {
        return context.distribution(one) instanceof Distribution.Sharded first
                && context.distribution(other) instanceof Distribution.Sharded second
                && first.group().name().equals(second.group().name());
    }

    public Optional<References> references(Constants constants) {
        return rows.ids(constants).map(ids -> new References(table, rows.names(), ids, column, target));
    }

    /** The nodes of the scan's rows, if the references are taken to stay on their nodes. */
    Optional<Set<String>> nodes(Group group, Constants constants) {
        return references(constants)
                .filter(constants.arguments().local()::contains)
                .flatMap(local -> rows.nodes(group, constants));
    }
}
