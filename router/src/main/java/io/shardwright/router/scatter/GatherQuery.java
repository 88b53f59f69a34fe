package io.shardwright.router.scatter;

import static java.util.stream.Collectors.joining;

import com.google.common.primitives.Ints;
import io.shardwright.core.text.Json;
import io.shardwright.router.schema.HomeOids;
import io.shardwright.router.schema.NodeCatalog;
import io.shardwright.router.wire.Row;
import io.shardwright.sql.plan.SqlText;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One node's part of several steps as a single query. At READ COMMITTED only a single statement has a single snapshot.
 *
 * <pre>
 * WITH f0 (c0) AS (first step), f1 (c0, c1) AS (second step)
 *           SELECT 0, NULL,  c0,   NULL, NULL FROM f0
 * UNION ALL SELECT 1, NULL,  NULL, c0,   c1   FROM f1
 * UNION ALL SELECT 1, probe, NULL, NULL, NULL FROM (one row with f1's types)
 * </pre>
 */
final class GatherQuery {
    private static final int LEADING_COLUMNS = 2;

    private record Fragment(SqlText sql, Shipment target, boolean probed, int firstColumn) {}

    private final List<Fragment> fragments = new ArrayList<>();
    private int columns = LEADING_COLUMNS;

    /** @param probed whether this node is the one to report the columns' domains and collations */
    void add(SqlText sql, Shipment target, boolean probed) {
        fragments.add(new Fragment(sql, target, probed && !target.columns().isEmpty(), columns));
        columns += target.columns().size();
    }

    NodeStatement writeTo(NodeStatement statement) {
        return write(statement, true);
    }

    /** Only the probes, for which no fragment that is a query runs. */
    NodeStatement writeProbeTo(NodeStatement statement) {
        return write(statement, false);
    }

    private NodeStatement write(NodeStatement statement, boolean withRows) {
        StringJoiner branches = new StringJoiner("\nUNION ALL ");
        for (int index = 0; index < fragments.size(); index++) {
            Fragment fragment = fragments.get(index);
            String name = "shardwright_" + index;
            String names = each(fragment, (column, alias) -> alias);
            statement
                    .append(index == 0 ? "WITH " : ", ")
                    .append(name + (names.isEmpty() ? "" : " (" + names + ")") + " AS NOT MATERIALIZED (")
                    .append(fragment.sql)
                    .append("\n)");
            if (withRows) {
                branches.add(select(index, "NULL", fragment) + " FROM " + name);
            }
            if (fragment.probed) {
                String probe = "pg_catalog.array_to_json(ARRAY[" + each(fragment, ShippedColumn::probe) + "])";
                branches.add(select(index, probe, null) + " FROM (SELECT) one LEFT JOIN (SELECT * FROM " + name
                        + " WHERE false) nothing ON true");
            }
        }
        return statement.append("\n" + branches);
    }

    private String select(int index, String probe, @Nullable Fragment filled) {
        StringJoiner items = new StringJoiner(", ", "SELECT ", "");
        items.add(String.valueOf(index)).add("CAST(" + probe + " AS pg_catalog.text)");
        for (Fragment fragment : fragments) {
            if (!fragment.target.columns().isEmpty()) {
                items.add(each(fragment, (column, alias) -> column.pack(fragment.equals(filled) ? alias : "NULL")));
            }
        }
        return items.toString();
    }

    private static String each(Fragment fragment, BiFunction<ShippedColumn, String, String> item) {
        List<ShippedColumn> shipped = fragment.target.columns();
        return IntStream.range(0, shipped.size())
                .mapToObj(i -> item.apply(shipped.get(i), "c" + i))
                .collect(joining(", "));
    }

    /** Takes one of the query's rows, in binary, to its step's shipment, and gives the bytes that it takes there. */
    int accept(Row row, HomeOids oids, NodeCatalog home) {
        int at = row.position(0) + 4;
        byte[] bytes = row.array();
        Fragment fragment = fragments.get(Ints.fromBytes(bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]));
        String probe = row.text(1);
        if (probe == null) {
            return fragment.target.add(row, fragment.firstColumn);
        }
        List<@Nullable String> values = Arrays.asList(Json.read(probe, String[].class));
        int from = 0;
        for (ShippedColumn column : fragment.target.columns()) {
            column.learn(values.subList(from, from + ShippedColumn.PROBED_VALUES), oids, home);
            from += ShippedColumn.PROBED_VALUES;
        }
        return 0;
    }
}
