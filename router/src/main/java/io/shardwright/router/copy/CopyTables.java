package io.shardwright.router.copy;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Table;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.syntax.FromItem;
import io.shardwright.sql.syntax.Name;
import io.shardwright.sql.syntax.Statement;
import java.util.List;
import java.util.Optional;

/** What both directions of COPY need to know of a table. */
final class CopyTables {
    private CopyTables() {}

    static Optional<Table> find(SchemaView schema, FromItem.TableRef table) {
        PlanningContext context = schema.refresh();
        Name name = table.name();
        return context.schema().table(name.schema().orElse(null), name.simple(), context.searchPath());
    }

    /** The columns that the data holds. */
    static List<String> columns(Statement.Copy copy, Table table) {
        return copy.columns().items().isEmpty()
                ? table.columns().stream()
                        .filter(column -> !column.generated())
                        .map(Column::name)
                        .toList()
                : copy.columns().items().stream().map(Name::simple).toList();
    }

    static ShardwrightException serverFile() {
        return ShardwrightException.refusal(
                "COPY with a file or program of the server would reach only one node",
                "Use STDIN or STDOUT, as psql's \\copy does.");
    }
}
