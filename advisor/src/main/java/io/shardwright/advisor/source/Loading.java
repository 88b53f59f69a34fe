package io.shardwright.advisor.source;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.schema.Collation;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** One load in progress. Loaders add their tables, and {@link #finish} gives them all one form. */
final class Loading {
    /** A live source gives at most this many tables' worth of the row budget in all. */
    private static final int BUDGETS_IN_ALL = 20;

    private static final long LEAST_SAMPLE_ROWS = 20_000;

    private final Scratch scratch;
    private final LoadOptions options;
    private final Consumer<String> progress;
    private final List<RawTable> tables = new ArrayList<>();
    private final List<String> notes = new ArrayList<>();
    private @Nullable Schema declared;

    Loading(Scratch scratch, LoadOptions options, Consumer<String> progress) {
        this.scratch = scratch;
        this.options = options;
        this.progress = progress;
    }

    Scratch scratch() {
        return scratch;
    }

    void progress(String step) {
        progress.accept(step);
    }

    void note(String sentence) {
        notes.add(sentence);
    }

    void declare(Schema schema) {
        declared = schema;
    }

    void add(RawTable table) {
        if (tables.stream().anyMatch(other -> other.name().equals(table.name()))) {
            throw ShardwrightException.badInput(
                    "the source holds " + table.name() + " twice",
                    "Name one file, or a folder with one copy of each table.");
        }
        tables.add(table);
    }

    Target target(Target unlessChosen) {
        return Objects.requireNonNullElse(options.target(), unlessChosen);
    }

    /** The most rows to read from each of a live source's large tables. */
    long rowBudget(long largeTables) {
        long share = options.sampleRows() / Math.max(1, largeTables) * BUDGETS_IN_ALL;
        return largeTables <= BUDGETS_IN_ALL
                ? options.sampleRows()
                : Math.min(options.sampleRows(), Math.max(LEAST_SAMPLE_ROWS, share));
    }

    static boolean isLarge(long rows) {
        return rows > LEAST_SAMPLE_ROWS;
    }

    Dataset finish(String description, Target target, List<Dataset.RecordedStatement> statements) throws SQLException {
        if (tables.isEmpty()) {
            throw ShardwrightException.badInput(
                    description + " holds no table or collection",
                    "Name the database or the files that hold the data.");
        }
        if (options.arrivalField() != null
                && tables.stream().allMatch(table -> namedArrival(table).isEmpty())) {
            throw ShardwrightException.badInput(
                    "no table has a field " + options.arrivalField() + " that can give the order of arrival",
                    "Name a field that holds times, numbers or text, as FIELD or TABLE.FIELD.");
        }
        Set<TableName> names = tables.stream().map(RawTable::name).collect(Collectors.toSet());
        List<DataTable> finished = new ArrayList<>();
        for (RawTable table : tables) {
            finished.add(finish(table, target, names));
        }
        Schema schema = declared != null
                ? declared
                : Schema.of(finished.stream().map(Loading::definition).toList());
        return new Dataset(
                scratch,
                target,
                finished,
                schema,
                new Dataset.Origin(description, declared != null, List.copyOf(notes), statements));
    }

    private DataTable finish(RawTable table, Target target, Set<TableName> names) throws SQLException {
        Optional<Table> definition = Optional.ofNullable(declared).flatMap(schema -> schema.table(table.name()));
        List<Field> fields = new ArrayList<>();
        StringBuilder columns = new StringBuilder();
        for (RawField raw : table.fields()) {
            Field field =
                    field(raw, "f" + fields.size(), definition.flatMap(known -> known.column(raw.name())), target);
            fields.add(field);
            columns.append(", ").append(raw.expression()).append(" AS ").append(field.column());
        }
        RawTable.Arrival arrival = namedArrival(table).orElse(table.arrival());
        if (arrival.field() != null) {
            String order = table.field(arrival.field()).orElseThrow().expression();
            scratch.execute("CREATE OR REPLACE TABLE %1$s AS FROM %1$s ORDER BY %2$s NULLS FIRST, rowid"
                    .formatted(table.storage(), order));
        }
        String relation = scratch.newName();
        scratch.execute("CREATE VIEW %s AS SELECT rowid AS %s%s FROM %s"
                .formatted(relation, DataTable.ARRIVAL, columns, table.storage()));
        long loaded = scratch.number("SELECT count(*) FROM " + table.storage());
        List<DataTable.Index> indexes = new ArrayList<>(table.indexes());
        List<ForeignKey> foreignKeys = List.of();
        if (declared != null && definition.isPresent()) {
            indexes.addAll(TableKeys.uniqueKeys(declared, definition.get()));
            foreignKeys = TableKeys.foreignKeys(declared, definition.get(), names);
        }
        return new DataTable(
                table.name(),
                relation,
                fields,
                Math.max(loaded, table.sourceRows()),
                loaded,
                table.bytes(),
                arrival.description(),
                table.sampling(),
                indexes,
                foreignKeys);
    }

    private Optional<RawTable.Arrival> namedArrival(RawTable table) {
        String named = options.arrivalField();
        return table.fields().stream()
                .filter(field -> field.type() != FieldType.OTHER)
                .map(RawField::name)
                .filter(name -> name.equals(named)
                        || (table.name() + "." + name).equals(named)
                        || (table.name().name() + "." + name).equals(named))
                .findFirst()
                .map(name -> new RawTable.Arrival(name, "the order of " + name + ", as asked"));
    }

    private static Field field(RawField raw, String column, Optional<Column> definition, Target target) {
        Optional<KeyType> keyType = definition
                .flatMap(Column::keyType)
                .filter(type -> FieldType.of(type) == raw.type())
                .or(() -> Optional.ofNullable(raw.type().keyType()));
        Collation collation = definition.flatMap(Column::collation).orElse(Collation.DEFAULT);
        String obstacle = raw.obstacle();
        if (obstacle == null && target == Target.POSTGRES && raw.type() == FieldType.MIXED) {
            obstacle = "holds values that no one key type of PostgreSQL can";
        } else if (obstacle == null && target == Target.POSTGRES && !collation.deterministic()) {
            obstacle = "has a nondeterministic collation";
        }
        boolean rangesPrune = target == Target.MONGODB
                || collation.byteOrdered()
                || keyType.filter(KeyType::isText).isEmpty();
        return new Field(
                raw.name(),
                column,
                raw.type(),
                keyType,
                Optional.ofNullable(obstacle),
                raw.array(),
                rangesPrune,
                target);
    }

    private static Table definition(DataTable table) {
        Table.Builder builder = Table.builder(table.name()).estimatedRows(table.rows());
        for (Field field : table.fields()) {
            Column column = Column.of(
                    field.name(), field.keyType().map(KeyType::catalogName).orElse("jsonb"));
            builder.column(
                    column.collation().isPresent() && field.rangesPrune() ? column.withCollation(Collation.C) : column);
        }
        table.uniqueKeys().stream()
                .filter(index -> !index.generatedId()
                        && index.fields().stream()
                                .allMatch(name -> table.field(name).isPresent()))
                .forEach(index -> builder.unique(index.fields().toArray(String[]::new)));
        return builder.build();
    }
}
