package io.shardwright.sql.locality;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.core.schema.Routine;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RoutineKeysTest {
    private static final TableName ORDERS = TableName.of("orders");

    private static Routine routine(String name, String body) {
        return new Routine(
                TableName.of(name),
                Routine.Kind.FUNCTION,
                body.contains("BEGIN") ? "plpgsql" : "sql",
                Routine.Volatility.VOLATILE,
                "bigint",
                false,
                false,
                List.of(new Routine.Argument("who", "bigint"), new Routine.Argument("total", "bigint")),
                0,
                false,
                body,
                List.of(),
                "",
                false,
                List.of(),
                "");
    }

    private static Map<String, String> pinned(String body) {
        Schema schema = new Schema(
                List.of(Table.builder(ORDERS)
                        .column("customer", "bigint")
                        .column("total", "bigint")
                        .build()),
                List.of(routine("tried", body), routine("everyone", "SELECT count(*) FROM orders")),
                List.of(),
                Schema.EMPTY.builtIns());
        return RoutineKeys.of("tried", schema).orElseThrow().pinnedColumns(ORDERS);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT sum(total) FROM orders WHERE customer = who",
                "SELECT sum(o.total) FROM orders o JOIN orders p USING (customer) WHERE o.customer = $1",
                "DECLARE n bigint; BEGIN IF who IS NULL THEN RAISE 'no %', who; END IF;"
                        + " SELECT count(*) INTO STRICT n FROM orders WHERE customer = who;"
                        + " INSERT INTO orders (customer) VALUES (who); RETURN n; END"
            })
    void aRoutineThatKeepsToAnArgumentIsRecognized(String body) {
        assertThat(pinned(body)).isEqualTo(Map.of("customer", "who"));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT count(*) FROM orders WHERE customer = total",
                "SELECT count(*) FROM orders WHERE customer = who + 1",
                "SELECT count(*) FROM orders WHERE customer = who OR total > 5",
                "SELECT (SELECT max(total) FROM orders) FROM orders WHERE customer = who",
                "SELECT everyone(1, 2) FROM orders WHERE customer = who",
                "UPDATE orders SET customer = 5 WHERE customer = who",
                "BEGIN who := 7; PERFORM 1 FROM orders WHERE customer = who; END",
                "BEGIN $1 := 7; PERFORM 1 FROM orders WHERE customer = who; END",
                "BEGIN SELECT 7 INTO who; PERFORM 1 FROM orders WHERE customer = who; END",
                "BEGIN FOR who IN 1..9 LOOP PERFORM 1 FROM orders WHERE customer = who; END LOOP; END",
                "DECLARE who bigint := 7; BEGIN PERFORM 1 FROM orders WHERE customer = who; END",
                "BEGIN PERFORM 1 FROM orders WHERE customer = who; RETURN everyone(1, 2); END",
                "BEGIN PERFORM 1 FROM orders WHERE customer = who; IF EXISTS (SELECT FROM orders) THEN RETURN 1; END IF; END",
                "BEGIN PERFORM 1 FROM orders WHERE customer = who; TRUNCATE orders; END",
                "BEGIN PERFORM 1 FROM orders WHERE customer = who; EXECUTE 'DELETE FROM ' || 'orders'; END"
            })
    void anyDoubtCountsAgainstIt(String body) {
        assertThat(pinned(body)).doesNotContainKey("customer");
    }
}
