package io.shardwright.sql.bind;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The names that an item of FROM brings into scope.
 *
 * @param columns what an unqualified name or a star finds
 * @param open the sources that may have further columns
 */
record Exposed(List<Range> ranges, List<Visible> columns, List<Source> open) {
    /**
     * A name that can qualify columns.
     *
     * @param schema present for a relation without an alias
     */
    record Range(@Nullable String schema, String name, List<Visible> columns, List<Source> sources, boolean open) {}

    static Exposed of(Source source) {
        List<Visible> columns = source.fields.stream()
                .map(field -> new Visible(source.name(), field.name(), field))
                .toList();
        String schema = source.table != null && source.item().alias() == null
                ? source.table.name().schema()
                : null;
        return new Exposed(
                List.of(new Range(schema, source.name(), columns, List.of(source), source.open)),
                columns,
                source.open ? List.of(source) : List.of());
    }
}
