package io.shardwright.app.rehearsal;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import com.google.common.collect.Streams;
import io.shardwright.core.design.Design;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.syntax.Statement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Real values for a replay's blanks. They are read from the copy while all its rows are still on one node. */
final class SampleValues {
    private static final int MOST_ROWS = 2_000;

    /** The latest rows, this part of all, stand for those to come. */
    private static final int RECENT_PART = 10;

    /** For parameters that no column explains, by {@code pg_type.typcategory}. */
    private static final String PLAIN_VALUES = """
            SELECT CASE WHEN typname ~ '^jsonb?$' OR typcategory = 'A' THEN '{}' WHEN typname = 'uuid' THEN gen_random_uuid()::text
                WHEN typcategory = 'D' THEN now()::text WHEN typcategory = 'R' THEN 'empty' WHEN typcategory = 'I' THEN '127.0.0.1'
                WHEN typcategory = 'E' THEN (SELECT min(enumlabel::text) FROM pg_enum WHERE enumtypid IN (t.oid, typbasetype))
                WHEN typcategory IN ('N', 'S', 'B', 'T', 'V') OR typname = 'bytea' THEN '1' END
            FROM pg_prepared_statements, unnest(parameter_types) WITH ORDINALITY p (type, number) JOIN pg_type t ON t.oid = p.type
            WHERE name = 'rehearsal' ORDER BY number""";

    /** Some of a table's rows, in token order, so that even steps through them meet each node in proportion. */
    record Rows(List<Map<String, String>> all, List<Map<String, String>> recent) {}

    private record Place(TableName table, String column) {}

    private final Database home;
    private final Design design;
    private final Map<TableName, Rows> rows = new HashMap<>();
    private final Map<Place, List<String>> sorted = new HashMap<>();
    private final Map<Place, Long> highest = new HashMap<>();
    private final Map<String, List<Optional<String>>> plainValues = new HashMap<>();

    SampleValues(Database home, Design design) {
        this.home = home;
        this.design = design;
    }

    /** Reads all that a template may need. */
    void provide(Template template) throws SQLException {
        for (Template.Blank blank : template.blanks()) {
            for (Template.Use use : blank.uses()) {
                if (!rows.containsKey(use.table().name())) {
                    rows.put(use.table().name(), new Rows(draw(use.table(), 1), draw(use.table(), RECENT_PART)));
                }
                if (!sorted.containsKey(place(use))) {
                    sorted.put(place(use), sort(use));
                }
            }
            if (blank.parameter() > 0 && !plainValues.containsKey(template.text())) {
                plainValues.put(template.text(), plainValues(template));
            }
        }
    }

    private List<Map<String, String>> draw(Table table, int part) throws SQLException {
        List<String> columns = table.columns().stream()
                .filter(column -> column.keyType().isPresent())
                .map(Column::name)
                .toList();
        String arrival = table.columns().stream()
                .filter(column -> column.sequence().isPresent())
                .map(column -> Quoting.identifier(column.name()) + " DESC")
                .findFirst()
                .orElse("tableoid DESC, ctid DESC");
        String tokenOrder = key(table.name()).stream()
                .map(field -> (field.hashed() ? "hash_array_extended(ARRAY[%s], 0)" : "%s")
                        .formatted(Quoting.identifier(field.name())))
                .collect(joining(", "));
        String query = """
                SELECT * FROM (SELECT * FROM (SELECT %1$s FROM %2$s ORDER BY %3$s LIMIT (SELECT 1 + count(*) / %4$d FROM %2$s)) latest
                    ORDER BY random() LIMIT %5$d) drawn ORDER BY %6$s""".formatted(
                        Quoting.identifiers(columns),
                        RowCopy.rowsOf(table),
                        arrival,
                        part,
                        MOST_ROWS,
                        tokenOrder.isEmpty() ? "1" : tokenOrder);
        List<Map<String, String>> drawn = new ArrayList<>();
        for (List<Optional<String>> values : home.rows(query)) {
            Map<String, String> row = new HashMap<>();
            Streams.forEachPair(
                    columns.stream(),
                    values.stream(),
                    (column, value) -> value.ifPresent(text -> row.put(column, text)));
            drawn.add(row);
        }
        return drawn;
    }

    /** A column's percentiles, from the least value to the greatest. */
    private List<String> sort(Template.Use use) throws SQLException {
        return home.texts(
                "SELECT unnest(percentile_disc(ARRAY(SELECT generate_series(0, 100) / 100.0::float8)) WITHIN GROUP (ORDER BY %s)) FROM %s"
                        .formatted(Quoting.identifier(use.column().name()), RowCopy.rowsOf(use.table())));
    }

    private List<Optional<String>> plainValues(Template template) throws SQLException {
        try {
            home.run("PREPARE rehearsal AS "
                    + (template.statement() instanceof Statement.CallProcedure call
                            ? "SELECT " + call.call().span().of(template.text())
                            : template.text()));
        } catch (SQLException untold) {
            // The replay meets the same error, and reports it.
            return List.of();
        }
        List<Optional<String>> values =
                home.rows(PLAIN_VALUES).stream().map(row -> row.get(0)).toList();
        home.run("DEALLOCATE rehearsal");
        return values;
    }

    Rows rows(TableName table) {
        return requireNonNull(rows.get(table));
    }

    /** Empty for a column with no value. */
    Optional<String> percentile(Template.Use use, int percent) {
        return requireNonNull(sorted.get(place(use))).stream().skip(percent).findFirst();
    }

    /** Some value of a parameter's type, or empty for NULL. */
    Optional<String> plainValue(Template template, Template.Blank blank) {
        List<Optional<String>> values = plainValues.getOrDefault(template.text(), List.of());
        return blank.position() > 0 && blank.position() <= values.size()
                ? values.get(blank.position() - 1)
                : Optional.of("1");
    }

    /** A value that no row has yet, if this is the column that keeps an inserted row unique. */
    Optional<String> freshValue(Template.Use use, Random random) {
        if (!needsFreshValue(use)) {
            return Optional.empty();
        }
        KeyType type = use.column().keyType().orElseThrow();
        if (type.isInteger()) {
            highest.computeIfAbsent(
                    place(use),
                    unused -> percentile(use, 100).map(Long::valueOf).orElse(0L));
            return Optional.of(String.valueOf(highest.merge(place(use), 1L, Long::sum)));
        }
        return Optional.of(
                type == KeyType.UUID
                        ? new UUID(random.nextLong(), random.nextLong()).toString()
                        : Integer.toHexString(random.nextInt()));
    }

    /** In each unique key, it is the last column that can take a made-up value, since it refers to no other row. */
    static boolean needsFreshValue(Template.Use use) {
        Table table = use.table();
        Predicate<String> free = name ->
                table.foreignKeys().stream().noneMatch(key -> key.columns().contains(name))
                        && table.column(name)
                                .flatMap(Column::keyType)
                                .filter(type -> type.isInteger() || type.isText() || type == KeyType.UUID)
                                .isPresent();
        return use.inserted()
                && table.uniqueIndexes().stream()
                        .anyMatch(index -> Lists.reverse(index.columns()).stream()
                                .filter(free)
                                .findFirst()
                                .equals(Optional.of(use.column().name())));
    }

    /** Whether a column decides where statements go. */
    boolean routes(Template.Use use) {
        return key(use.table().name()).stream()
                        .anyMatch(field -> field.name().equals(use.column().name()))
                || design.placingLinks().stream()
                        .anyMatch(link -> link.child().equals(use.table().name())
                                && link.columns().contains(use.column().name()))
                || design.indexes().stream()
                        .anyMatch(index -> index.table().equals(use.table().name())
                                && index.columns().contains(use.column().name()));
    }

    private List<ShardKey.Field> key(TableName table) {
        return design.groups().stream()
                .flatMap(group -> Stream.ofNullable(group.tables().get(table)))
                .findFirst()
                .map(ShardKey::fields)
                .orElse(List.of());
    }

    private static Place place(Template.Use use) {
        return new Place(use.table().name(), use.column().name());
    }
}
