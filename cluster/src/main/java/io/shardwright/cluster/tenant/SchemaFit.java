package io.shardwright.cluster.tenant;

import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.tenant.ExportFormat.Section;
import io.shardwright.cluster.tenant.TenantTable.StoredColumn;
import io.shardwright.sql.design.Obstacle;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Whether a table, as it is now, would store the values of an export unchanged. */
final class SchemaFit {
    private static final String NEEDS_VALUES = """
            SELECT attname FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
            WHERE attrelid = ?::regclass AND attnum > 0 AND NOT attisdropped AND attnotnull AND NOT atthasdef
                AND attidentity = '' AND t.typdefault IS NULL ORDER BY attnum""";

    /** Each type holds every value of those before it. */
    private static final List<String> NUMBERS = List.of("smallint", "integer", "bigint", "numeric");

    private SchemaFit() {}

    static List<Obstacle> obstacles(Section section, TenantTable table, List<NodeSession> owners) {
        List<Obstacle> obstacles = new ArrayList<>();
        if (!section.tenantColumn().equals(table.tenantColumn())
                || !section.columnNames().contains(table.tenantColumn())) {
            obstacles.add(new Obstacle(
                    "The tenant of a row of %s is in column %s, but was in %s."
                            .formatted(table.name(), table.tenantColumn(), section.tenantColumn()),
                    "Restore into a table with the key that it had."));
        }
        if (owners.size() > 1) {
            // Each node would compute the default by itself, and then keep or drop the row by that.
            Stream.concat(table.placed().keyColumns().stream().skip(1), table.placed().saltColumns().stream())
                    .filter(column -> !section.columnNames().contains(column))
                    .forEach(column -> obstacles.add(new Obstacle(
                            "Column %s of %s decides on which of the tenant's nodes a row lies, and the export lacks it."
                                    .formatted(column, table.name()),
                            "Bring the tenant to one node until it is restored.")));
        }
        List<StoredColumn> present = table.columnsOn(owners);
        for (StoredColumn exported : section.columns()) {
            Optional<String> type = present.stream()
                    .filter(column -> column.name().equals(exported.name()))
                    .map(StoredColumn::type)
                    .findFirst();
            if (type.isEmpty()) {
                obstacles.add(new Obstacle(
                        "%s has no column %s that can store the exported values."
                                .formatted(table.name(), exported.name()),
                        "Add it with the type %s, or give it that name again, until the tenant is restored."
                                .formatted(exported.type())));
            } else if (!holds(type.get(), exported.type())) {
                obstacles.add(new Obstacle(
                        "Column %s of %s has the type %s, which could change values exported as %s."
                                .formatted(exported.name(), table.name(), type.get(), exported.type()),
                        "Give it the type that it had until the tenant is restored."));
            }
        }
        owners.get(0).texts(NEEDS_VALUES, table.sql()).stream()
                .filter(column -> !section.columnNames().contains(column))
                .forEach(column -> obstacles.add(new Obstacle(
                        "Column %s of %s is NOT NULL and has no default, and the export lacks it."
                                .formatted(column, table.name()),
                        "Give it a default.")));
        return obstacles;
    }

    private static boolean holds(String type, String earlier) {
        return type.equals(earlier)
                || (NUMBERS.contains(earlier) && NUMBERS.indexOf(type) > NUMBERS.indexOf(earlier))
                || textLength(earlier)
                        .flatMap(before -> textLength(type).map(now -> now >= before))
                        .orElse(false);
    }

    private static Optional<Integer> textLength(String type) {
        if (type.equals("text") || type.equals("character varying")) {
            return Optional.of(Integer.MAX_VALUE);
        }
        return type.matches("character varying\\(\\d{1,9}\\)")
                ? Optional.of(Integer.parseInt(type.replaceAll("\\D", "")))
                : Optional.empty();
    }
}
