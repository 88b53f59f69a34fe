package io.shardwright.sql.parser;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.base.Ascii;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.text.Json;
import io.shardwright.sql.LiveServer;
import io.shardwright.sql.ddl.DdlContext;
import io.shardwright.sql.ddl.DdlPlanner;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.lexer.Shape;
import io.shardwright.sql.syntax.FromItem;
import io.shardwright.sql.syntax.Query;
import io.shardwright.sql.syntax.QueryBody;
import io.shardwright.sql.syntax.SelectItem;
import io.shardwright.sql.syntax.Statement;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.api.Test;

/** The parser on the statements of PostgreSQL's own regression tests, all of which are valid. */
class RegressionStatementsSuite {
    @Test
    void readsNearlyEveryStatement() throws IOException {
        Map<String, Integer> totals = new TreeMap<>();
        Map<String, List<String>> unparsed = new TreeMap<>();
        for (JsonNode entry : statements()) {
            String kind = entry.get("kind").asText();
            String sql = entry.get("sql").asText();
            totals.merge(kind, 1, Integer::sum);
            List<String> failures = unparsed.computeIfAbsent(kind, unused -> new ArrayList<>());
            assertThat(Shape.split(sql)).as(sql).hasSize(1);
            Statement statement = Parser.parse(sql);
            Trees.assertSpansNest(sql, statement);
            if (statement instanceof Statement.Unparsed failure) {
                failures.add(failure.problem() + ": " + sql);
            } else if (kind.equals("dml")) {
                assertThat(statement).as(sql).isNotInstanceOf(Statement.Utility.class);
            }
        }
        totals.forEach((kind, total) -> {
            List<String> failures = unparsed.get(kind);
            System.out.printf("%s: parsed %d of %d%n", kind, total - failures.size(), total);
            failures.forEach(failure -> System.out.println("  " + Ascii.truncate(failure.replace('\n', ' '), 200, "")));
        });
        totals.forEach((kind, total) -> assertThat(unparsed.get(kind)).hasSizeLessThanOrEqualTo(total / 1000));
    }

    /** The queries that need no table are stored as views, once as written and once as the parser groups them. */
    @Test
    void groupsAndNamesAsTheServerDoes() throws IOException, SQLException {
        List<String> differences = new ArrayList<>();
        int compared = 0;
        try (Connection connection = LiveServer.newDatabase("regression")) {
            for (JsonNode entry : statements()) {
                String sql = entry.get("sql").asText();
                if (sql.contains("'now'")
                        || !(Parser.parse(sql) instanceof Query query)
                        || !query.findAll(FromItem.TableRef.class).isEmpty()) {
                    continue;
                }
                String expected;
                List<String> names;
                try {
                    expected = printed(connection, query.span().of(sql));
                    names = LiveServer.table(
                                    connection, "SELECT * FROM (" + query.span().of(sql) + ") s LIMIT 0")
                            .get(0);
                } catch (SQLException refused) {
                    continue;
                }
                compared++;
                List<Optional<String>> ours = query.body() instanceof QueryBody.Select select
                        ? select.items().items().stream()
                                .map(SelectItem::outputName)
                                .toList()
                        : List.of(Optional.empty());
                boolean sameNames = ours.contains(Optional.<String>empty())
                        || ours.stream().map(Optional::orElseThrow).toList().equals(names);
                if (!sameNames
                        || !printed(connection, Trees.parenthesized(sql, query)).equals(expected)) {
                    differences.add(sql);
                }
            }
        }
        System.out.printf("compared %d queries with the server%n", compared);
        assertThat(differences).isEmpty();
        assertThat(compared).isGreaterThan(4000);
    }

    @Test
    void plansOrRefusesAllDdl() throws IOException {
        DdlContext context = new DdlContext(
                Schema.EMPTY, Layout.of(List.of("node1")), List.of("public"), "regression", "router", () -> "now()");
        List<String> unread = new ArrayList<>();
        for (JsonNode entry : statements()) {
            String sql = entry.get("sql").asText();
            Statement statement = Parser.parse(sql);
            CodeAnalysis.of(Schema.EMPTY).text(sql, List.of());
            if (statement instanceof Statement.Utility
                    || statement instanceof Statement.CreateTableAs
                    || statement instanceof Statement.Do) {
                try {
                    DdlPlanner.plan(sql, statement, context);
                } catch (ShardwrightException e) {
                    if (e.state() != SqlState.FEATURE_NOT_SUPPORTED) {
                        unread.add(e.getMessage() + ": " + sql);
                    }
                }
            }
        }
        assertThat(unread).isEmpty();
    }

    private static String printed(Connection connection, String query) throws SQLException {
        LiveServer.execute(connection, "CREATE OR REPLACE TEMP VIEW printed AS SELECT FROM (" + query + ") s");
        return LiveServer.value(connection, "SELECT pg_get_viewdef('printed')");
    }

    private static List<JsonNode> statements() throws IOException {
        Path file = Path.of(System.getProperty("shared"), "real", "postgres-statements.jsonl.gz");
        try (InputStream lines = new GZIPInputStream(Files.newInputStream(file))) {
            return Json.MAPPER
                    .readerFor(JsonNode.class)
                    .<JsonNode>readValues(lines)
                    .readAll();
        }
    }
}
