package io.shardwright.router.effects;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Ascii;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.schema.BuiltIns;
import io.shardwright.core.text.Quoting;
import io.shardwright.router.statement.ClientStatement;
import io.shardwright.router.statement.Request;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.FromItem;
import io.shardwright.sql.syntax.Span;
import io.shardwright.sql.syntax.Splice;
import java.util.Base64;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Makes the sizes and row estimates that a query reads from the catalogs cover all nodes. See {@code sizes.sql}. */
public record TableSizes(Transaction transaction, Layout layout) {
    private static final String PG_CLASS = """
            (SELECT c.tableoid, shown.* FROM pg_catalog.pg_class c,
                    pg_catalog.jsonb_populate_record(c, shardwright.estimates(%s, c.oid, c.reltuples, c.relpages)) shown)""";

    /** Empty if the request reads none. */
    public Optional<Request> writeOut(Request request) {
        String text = request.sql().text();
        String words = Ascii.toLowerCase(text);
        if (layout.shardedTables().isEmpty() || !(words.contains("_size") || words.contains("reltuples"))) {
            return Optional.empty();
        }
        List<Expression.Call> calls = request.sql().statement().findAll(Expression.Call.class).stream()
                .filter(call -> BuiltIns.TABLE_SIZES.stream().anyMatch(call.name()::isBuiltIn))
                .filter(call -> !call.arguments().items().isEmpty())
                .toList();
        List<FromItem.TableRef> catalogs = request.sql().statement().findAll(FromItem.TableRef.class).stream()
                .filter(table -> table.name().isBuiltIn("pg_class") && words.contains("reltuples"))
                .toList();
        if (calls.isEmpty() && catalogs.isEmpty()) {
            return Optional.empty();
        }
        String figures = Quoting.literal(ofOtherNodes(!calls.isEmpty()));
        Map<Span, String> edits = new TreeMap<>(Comparator.comparing(Span::start));
        for (Expression.Call call : calls) {
            edits.put(
                    new Span(
                            call.name().span().start(),
                            call.arguments().items().get(0).span().start()),
                    "shardwright." + call.name().simple() + "(" + figures + ", ");
        }
        for (FromItem.TableRef table : catalogs) {
            edits.put(table.relation(), PG_CLASS.formatted(figures) + (table.alias() == null ? " pg_class" : ""));
        }
        Splice sql = new Splice(text);
        edits.forEach(sql::replace);
        return Optional.of(request.forOneRun(ClientStatement.of(sql.toString()), request.values()));
    }

    /** In the client's transaction, which may have made or locked the tables. */
    private String ofOtherNodes(boolean onDisk) {
        return layout.nodes().stream()
                .skip(1)
                .map(node -> transaction
                        .joinForSchema(node, false)
                        .selectValue("SELECT shardwright.own_sizes(" + onDisk + ")"))
                .map(encoded -> new String(Base64.getMimeDecoder().decode(encoded), UTF_8))
                .collect(Collectors.joining(",", "[", "]"));
    }
}
