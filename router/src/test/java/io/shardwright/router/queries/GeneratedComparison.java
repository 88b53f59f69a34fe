package io.shardwright.router.queries;

import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.testing.Dice;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.cluster.testing.Transcript;
import io.shardwright.core.text.Resource;
import io.shardwright.router.Router;
import java.io.IOException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.regex.Pattern;

/**
 * Runs generated statements through a router and on one PostgreSQL. A refusal counts as a difference. The system
 * property {@code seed} says where to start; statement n has the seed plus n, so any one can be run again alone.
 *
 * @param invalid how many statements one PostgreSQL refused too, with the same SQLSTATE
 */
record GeneratedComparison(int count, int withRows, int invalid, List<String> differences) {
    private static final int MOST_DIFFERENCES = 25;

    /**
     * For these, PostgreSQL 17 itself returns rows against the ORDER BY: a column of a grouping set that is listed twice,
     * or fixed by WHERE, is not sorted again once the set has made it NULL. Their rows are compared in any order.
     */
    private static final Set<Long> MISSORTED_BY_POSTGRES = Set.of(5882L, 11473L);

    private static final int WRITES_PERCENT = 10;
    private static final Pattern PARAMETER = Pattern.compile(Expressions.PARAMETER + "(\\d+)" + Expressions.PARAMETER);

    private record Answer(String state, String message, List<String> columns, List<String> rows) {
        boolean matches(Answer other) {
            return state.equals(other.state) && columns.equals(other.columns) && rows.equals(other.rows);
        }
    }

    /** Runs so many over the tables with keys, and then over those with links. */
    static List<GeneratedComparison> run(int keyed, int linked) throws IOException, SQLException {
        try (TestCluster cluster = TestCluster.start(3);
                Router router = Router.start(cluster.cluster(), Loopback.address(0))) {
            String schema = file("schema.sql") + file("links.sql");
            Jdbc.execute(cluster.plain(), schema);
            Jdbc.execute(cluster.user(router.port()), schema);
            cluster.apply(file("design.yaml").replace("groups:\n", file("links.yaml")));
            try (Connection plain = Transcript.Protocol.EXTENDED_BINARY.connect(cluster.plain());
                    Connection routed = Transcript.Protocol.EXTENDED_BINARY.connect(cluster.user(router.port()))) {
                for (Connection connection : List.of(plain, routed)) {
                    answer(connection, "SET jit = off", false);
                    answer(connection, "ANALYZE", false);
                }
                long seed = Long.getLong("seed", 0);
                return List.of(
                        compare(plain, routed, KeyedTables::new, seed, keyed),
                        compare(plain, routed, LinkedTables::new, seed, linked));
            }
        }
    }

    static String file(String name) {
        return Resource.text(GeneratedComparison.class, "/queries/" + name);
    }

    static GeneratedComparison compare(
            Connection plain, Connection routed, Function<Dice, Tables> schema, long first, int count)
            throws SQLException {
        int withRows = 0;
        int invalid = 0;
        List<String> differences = new ArrayList<>();
        for (long seed = first; seed < first + count && differences.size() < MOST_DIFFERENCES; seed++) {
            Dice dice = new Dice(seed);
            Tables tables = schema.apply(dice);
            boolean writes = dice.chance(WRITES_PERCENT);
            Queries.Generated query = writes ? null : new Queries(dice, tables).statement();
            List<String> script = writes ? new Writes(dice, tables).script() : List.of(query.sql());
            boolean ordered = !writes && query.ordered() && !MISSORTED_BY_POSTGRES.contains(seed);
            List<Answer> expected = answers(plain, script, writes, ordered);
            List<Answer> actual = answers(routed, script, writes, ordered);
            withRows += expected.get(0).rows().isEmpty() ? 0 : 1;
            invalid += expected.get(0).state().isEmpty() ? 0 : 1;
            for (int index = 0; index < script.size(); index++) {
                if (!expected.get(index).matches(actual.get(index))) {
                    differences.add("seed " + seed + ": " + String.join(";\n  ", script.subList(0, index + 1))
                            + "\n  expected " + expected.get(index) + "\n  but got  " + actual.get(index));
                    break;
                }
            }
        }
        return new GeneratedComparison(count, withRows, invalid, differences);
    }

    private static List<Answer> answers(Connection connection, List<String> script, boolean writes, boolean ordered)
            throws SQLException {
        connection.setAutoCommit(!writes);
        List<Answer> answers =
                script.stream().map(sql -> answer(connection, sql, ordered)).toList();
        if (writes) {
            connection.rollback();
        }
        return answers;
    }

    private static Answer answer(Connection connection, String sql, boolean ordered) {
        List<Integer> parameters = PARAMETER
                .matcher(sql)
                .results()
                .map(match -> Integer.valueOf(match.group(1)))
                .toList();
        try (PreparedStatement statement =
                connection.prepareStatement(PARAMETER.matcher(sql).replaceAll("?"))) {
            for (int index = 0; index < parameters.size(); index++) {
                statement.setInt(index + 1, parameters.get(index));
            }
            return statement.execute()
                    ? read(statement.getResultSet(), ordered)
                    : new Answer("", "", List.of(), List.of("count " + statement.getUpdateCount()));
        } catch (SQLException e) {
            return new Answer(e.getSQLState(), e.getMessage(), List.of(), List.of());
        }
    }

    private static Answer read(ResultSet result, boolean ordered) throws SQLException {
        ResultSetMetaData description = result.getMetaData();
        List<String> columns = new ArrayList<>();
        for (int column = 1; column <= description.getColumnCount(); column++) {
            columns.add(description.getColumnLabel(column) + " " + description.getColumnType(column));
        }
        List<String> rows = new ArrayList<>();
        while (result.next()) {
            StringJoiner row = new StringJoiner("|");
            for (int column = 1; column <= columns.size(); column++) {
                row.add(result.getString(column));
            }
            rows.add(row.toString());
        }
        if (!ordered) {
            Collections.sort(rows);
        }
        return new Answer("", "", columns, rows);
    }
}
