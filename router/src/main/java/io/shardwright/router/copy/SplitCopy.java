package io.shardwright.router.copy;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.layout.Distribution;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.Trigger;
import io.shardwright.core.text.Quoting;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.execute.Client;
import io.shardwright.router.execute.Executor;
import io.shardwright.router.statement.Request;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Backend;
import io.shardwright.router.wire.Formats;
import io.shardwright.router.wire.MessageReader;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.effects.Trait;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.syntax.Span;
import io.shardwright.sql.syntax.Statement;
import java.io.ByteArrayOutputStream;
import java.time.ZoneId;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Sends each row of a COPY to the node that owns its key.
 *
 * <p>Two things need the home node's help, and get it a batch at a time. Defaults that the nodes must not compute
 * themselves (a key, a sequence value, the transaction's time) are computed there and appended to the rows; a second
 * reader counts the rows first, so that no sequence value is wasted. And keys that only PostgreSQL can read, such as a
 * date in the session's style, are read there. The rows of a child table wait in batches too, while their parents are looked for.
 */
final class SplitCopy {
    private static final int BATCH_BYTES = 1024 * 1024;

    private record HeldRow(byte[] bytes, List<byte @Nullable []> key) {}

    private final Transaction transaction;
    private final Executor executor;
    private final Request request;
    private final Distribution.Sharded sharded;
    private final Function<List<List<KeyValue>>, List<String>> owners;
    private final List<Column> keyColumns;
    private final int[] keyPositions;
    private final int givenColumns;
    private final List<Column> appended;
    private final CopyFormat format;
    private final @Nullable ZoneId zone;
    private final CopySplitter splitter;
    private final CopySplitter counter;
    private final CopyStreams streams;

    private final ByteArrayOutputStream unsplit = new ByteArrayOutputStream();
    private final Deque<List<byte @Nullable []>> defaults = new ArrayDeque<>();
    private final List<HeldRow> held = new ArrayList<>();
    private int counted;
    private int heldBytes;

    /**
     * @param owners gives the nodes of some rows, by the values that decide them
     * @param connections joins a node, and readies it for rows
     */
    SplitCopy(
            Transaction transaction,
            Executor executor,
            PlanningContext context,
            Optional<ZoneId> zone,
            Request request,
            Statement.Copy copy,
            Table table,
            Distribution.Sharded sharded,
            Function<List<List<KeyValue>>, List<String>> owners,
            Function<String, NodeConnection> connections) {
        this.owners = owners;
        this.transaction = transaction;
        this.executor = executor;
        this.request = request;
        this.sharded = sharded;
        this.zone = zone.orElse(null);
        List<String> given = CopyTables.columns(copy, table);
        givenColumns = given.size();
        keyColumns = sharded.decidingColumns().stream()
                .map(name -> table.column(name).orElseThrow())
                .toList();
        if (keyColumns.stream().anyMatch(Column::generated)) {
            throw keyUnknown();
        }
        appended = table.columns().stream()
                .filter(column -> !given.contains(column.name()) && needsHome(column, context))
                .toList();
        List<String> appendedNames = Lists.transform(appended, Column::name);
        List<String> all = Lists.newArrayList(Iterables.concat(given, appendedNames));
        keyPositions = sharded.decidingColumns().stream().mapToInt(all::indexOf).toArray();

        format = CopyFormat.of(copy, given);
        splitter = CopySplitter.of(format, this::route);
        counter = CopySplitter.of(format, row -> counted++);
        Span list = copy.columns().span();
        String sql = request.sql().text();
        String text = appended.isEmpty()
                ? sql
                : sql.substring(0, list.start()) + " (" + Quoting.identifiers(all) + ") " + sql.substring(list.end());
        streams = new CopyStreams(
                connections,
                text,
                () -> splitter.preamble(appendedNames),
                splitter.trailer(),
                drawsWhileReading(table, context.schema()));
    }

    private static boolean drawsWhileReading(Table table, Schema schema) {
        return Stream.concat(Stream.of(table), schema.descendants(table.name()).stream())
                .flatMap(each -> each.triggers().stream())
                .anyMatch(trigger -> trigger.timing() == Trigger.Timing.BEFORE
                        && CodeAnalysis.of(schema).trigger(trigger).may(Trait.SEQUENCES));
    }

    private boolean needsHome(Column column, PlanningContext context) {
        return keyColumns.contains(column)
                || (!column.generated()
                        && (column.sequence().isPresent()
                                || column.defaultExpression()
                                        .map(text -> CodeAnalysis.of(context.schema())
                                                .text(text, context.searchPath()))
                                        .filter(effects -> effects.has(Trait.CURRENT_TIME)
                                                || effects.has(Trait.OWN_TRANSACTION_ID)
                                                || !effects.keepsToOwnRow()
                                                || effects.has(Trait.SEQUENCES))
                                        .isPresent()));
    }

    /** Has the home node check the statement, and asks the client for its rows. */
    void start(Client client) {
        streams.start(transaction.home());
        client.startCopy(Backend.COPY_IN, format.isBinary(), givenColumns);
    }

    void feed(MessageReader data) {
        if (appended.isEmpty()) {
            splitter.feed(data.array(), data.offset(), data.length());
        } else {
            counter.feed(data.array(), data.offset(), data.length());
            unsplit.write(data.array(), data.offset(), data.length());
            if (unsplit.size() >= BATCH_BYTES) {
                splitCounted();
            }
        }
        if (heldBytes >= BATCH_BYTES) {
            routeHeld();
        }
    }

    /** Gives the number of rows copied. */
    long finish() {
        if (!appended.isEmpty()) {
            counter.finish();
            splitCounted();
        }
        splitter.finish();
        routeHeld();
        return streams.finish();
    }

    private void splitCounted() {
        if (counted > 0) {
            streams.finish();
            String query = appended.stream()
                    .map(column -> "CAST(" + column.defaultSql().orElse("NULL") + " AS " + column.type() + ")")
                    .collect(joining(", ", "SELECT ", " FROM pg_catalog.generate_series(1, " + counted + ")"));
            executor.select(
                    request,
                    query,
                    format.isBinary() ? Formats.BINARY : Formats.TEXT,
                    row -> defaults.add(row.values()));
            counted = 0;
        }
        splitter.feed(unsplit.toByteArray(), 0, unsplit.size());
        unsplit.reset();
    }

    private void route(CopyRow row) {
        List<byte @Nullable []> extra = appended.isEmpty() ? List.of() : defaults.remove();
        List<byte @Nullable []> key = new ArrayList<>(keyPositions.length);
        for (int position : keyPositions) {
            if (position < givenColumns && row.isDefault(position)) {
                throw keyUnknown();
            }
            key.add(position < givenColumns ? row.value(position) : extra.get(position - givenColumns));
        }
        List<KeyValue> values = sharded.parent().isPresent() ? null : values(key, format.isBinary());
        if (values != null) {
            row.writeTo(streams.to(sharded.nodeFor(values)), extra);
        } else {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            row.writeTo(bytes, extra);
            held.add(new HeldRow(bytes.toByteArray(), key));
            heldBytes += bytes.size();
        }
    }

    /** Null if only PostgreSQL can read the key. A binary field that is invalid counts as NULL, and the node says so. */
    private @Nullable List<KeyValue> values(List<byte @Nullable []> fields, boolean binary) {
        List<KeyValue> key = new ArrayList<>(fields.size());
        for (byte[] field : fields) {
            Column column = keyColumns.get(key.size());
            Optional<KeyValue> value = field == null
                    ? Optional.of(KeyValue.NULL)
                    : binary
                            ? column.keyType().orElseThrow().decode(field)
                            : column.keyType().orElseThrow().parse(new String(field, UTF_8), zone);
            if (value.isEmpty() && !binary) {
                return null;
            }
            key.add(value.map(column::stored).orElse(KeyValue.NULL));
        }
        return key;
    }

    private void routeHeld() {
        if (held.isEmpty()) {
            return;
        }
        streams.finish();
        List<List<KeyValue>> keys = held.stream()
                .map(row -> values(row.key, format.isBinary()))
                .filter(Objects::nonNull)
                .toList();
        List<String> nodes = owners.apply(keys.size() == held.size() ? keys : keysReadAtHome());
        for (int i = 0; i < held.size(); i++) {
            streams.to(nodes.get(i)).writeBytes(held.get(i).bytes);
        }
        held.clear();
        heldBytes = 0;
    }

    private List<List<KeyValue>> keysReadAtHome() {
        String query = IntStream.range(0, keyColumns.size())
                .mapToObj(field -> held.stream()
                        .map(row -> row.key.get(field))
                        .map(text -> text == null ? "NULL" : Quoting.literal(new String(text, UTF_8)))
                        .collect(joining(",", "pg_catalog.unnest(ARRAY[", "]::pg_catalog.text[]) AS k" + field)))
                .collect(joining(", ", "SELECT " + keysFromText() + " FROM (SELECT ", ") AS held"));
        List<List<KeyValue>> keys = new ArrayList<>();
        executor.select(
                request, query, Formats.BINARY, row -> keys.add(Objects.requireNonNull(values(row.values(), true))));
        return keys;
    }

    /** A row that will be skipped for its key may go to any node, and so counts as having NULL. */
    private String keysFromText() {
        return IntStream.range(0, keyColumns.size())
                .mapToObj(field -> {
                    String type = keyColumns.get(field).type();
                    String cast = "CAST(k" + field + " AS " + type + ")";
                    return format.skipsInvalidRows()
                            ? "CASE WHEN pg_catalog.pg_input_is_valid(k" + field + ", " + Quoting.literal(type)
                                    + ") THEN " + cast + " END"
                            : cast;
                })
                .collect(joining(", "));
    }

    private static ShardwrightException keyUnknown() {
        return ShardwrightException.refusal(
                "COPY cannot tell the shard key of a row when it is generated or marked DEFAULT",
                "Give the key's value, leave its column out of the column list, or use INSERT.");
    }
}
