package io.shardwright.advisor;

import static io.shardwright.advisor.Scenario.refers;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.shardwright.advisor.advice.Advice;
import io.shardwright.advisor.advice.Finding;
import io.shardwright.core.design.Design;
import io.shardwright.core.design.IndexDesign;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.UniqueIndex;
import io.shardwright.sql.design.DesignCheck;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Schemas in the shape of TPC-C and TATP, whose best designs are well known. Rows come in their loaders' order. */
class BenchmarkSchemasTest {
    private static final String TPCC = """
            -- weight: 45
            BEGIN;
            SELECT * FROM warehouse WHERE w_id = $1;
            UPDATE district SET d_next_o_id = d_next_o_id + 1 WHERE d_w_id = $1 AND d_id = $2;
            SELECT * FROM customer WHERE c_w_id = $1 AND c_d_id = $2 AND c_id = $3;
            INSERT INTO orders VALUES ($1, $2, $4, $3);
            SELECT * FROM item WHERE i_id = $5;
            UPDATE stock SET s_quantity = $6 WHERE s_w_id = $1 AND s_i_id = $5;
            INSERT INTO order_line VALUES ($1, $2, $4, $7, $5, $1);
            COMMIT;
            -- weight: 43
            BEGIN;
            UPDATE warehouse SET w_ytd = w_ytd + $4 WHERE w_id = $1;
            UPDATE customer SET c_balance = c_balance - $4 WHERE c_w_id = $1 AND c_d_id = $2 AND c_id = $3;
            INSERT INTO history VALUES ($1, $2, $3, now());
            COMMIT;
            -- weight: 8
            SELECT * FROM order_line WHERE ol_w_id = $1 AND ol_d_id = $2 AND ol_o_id = $3;
            -- weight: 4
            SELECT count(DISTINCT s_i_id) FROM order_line JOIN stock ON s_w_id = ol_w_id AND s_i_id = ol_i_id
            WHERE ol_w_id = $1 AND ol_d_id = $2 AND ol_o_id > $3 AND s_quantity < $4;
            """;

    private static final String TATP = """
            -- weight: 35
            SELECT * FROM subscriber WHERE s_id = $1;
            -- weight: 10
            SELECT cf.numberx FROM special_facility sf JOIN call_forwarding cf ON cf.s_id = sf.s_id AND cf.sf_type = sf.sf_type
            WHERE sf.s_id = $1 AND sf.sf_type = $2 AND cf.start_time <= $3;
            -- weight: 35
            SELECT * FROM access_info WHERE s_id = $1 AND ai_type = $2;
            -- weight: 2
            BEGIN;
            UPDATE subscriber SET bit_1 = $2 WHERE s_id = $1;
            UPDATE special_facility SET data_a = $3 WHERE s_id = $1 AND sf_type = $4;
            COMMIT;
            -- weight: 14
            UPDATE subscriber SET vlr_location = $2 WHERE sub_nbr = $1;
            -- weight: 4
            SELECT s_id FROM subscriber WHERE sub_nbr = $1;
            -- weight: 2
            INSERT INTO call_forwarding VALUES ($1, $2, $3, $4);
            -- weight: 2
            DELETE FROM call_forwarding WHERE s_id = $1 AND sf_type = $2 AND start_time = $3;
            """;

    @ParameterizedTest
    @ValueSource(strings = {"no foreign keys", "local foreign keys", "remote stock too"})
    void tpccIsShardedByWarehouseWithItemsCopied(String variant, @TempDir Path folder) throws Exception {
        try (Scenario tpcc = tpcc(folder, variant)) {
            Advice advice = tpcc.advise(TPCC, 4);
            Design design = advice.recommended().design();
            assertThat(design.groups())
                    .singleElement()
                    .satisfies(group -> assertThat(group.tables().values())
                            .flatExtracting(key -> key.names())
                            .containsExactlyInAnyOrder(
                                    "w_id", "d_w_id", "c_w_id", "o_w_id", "ol_w_id", "s_w_id", "h_w_id"));
            assertThat(design.reference()).containsExactly(TableName.of("item"));
            assertThat(advice.recommended().forecast().speedup()).isGreaterThan(3.5);
            assertThat(advice.recommended().forecast().spanningTransactionShare())
                    .isLessThan(1e-6);
            assertThat(advice.recommended().isReady()).isTrue();
            assertThat(DesignCheck.check(advice.applicableDesign(), tpcc.schema())
                            .obstacles())
                    .isEmpty();
        }
    }

    private static Scenario tpcc(Path folder, String variant) throws Exception {
        boolean linked = !variant.equals("no foreign keys");
        return new Scenario(folder)
                .table("warehouse", 8, "i AS w_id, 0 AS w_ytd", table -> table.primaryKey("w_id"))
                .table("item", 500, "i AS i_id, md5(i::TEXT) AS i_name", table -> table.primaryKey("i_id"))
                .table(
                        "district",
                        80,
                        "i // 10 AS d_w_id, i % 10 AS d_id, 30 AS d_next_o_id",
                        keyed("d_w_id, d_id", linked, table -> refers(table, "d_w_id", "warehouse", "w_id")))
                .table(
                        "customer",
                        1_600,
                        "i // 200 AS c_w_id, i // 20 % 10 AS c_d_id, i % 20 AS c_id, 0 AS c_balance",
                        keyed(
                                "c_w_id, c_d_id, c_id",
                                linked,
                                table -> refers(table, "c_w_id, c_d_id", "district", "d_w_id, d_id")))
                .table(
                        "history",
                        1_600,
                        "i // 200 AS h_w_id, i // 20 % 10 AS h_d_id, i % 20 AS h_c_id, moment(i) AS h_date",
                        keyed("", linked, table -> refers(table, "h_w_id, h_d_id", "district", "d_w_id, d_id")))
                .table(
                        "orders",
                        1_600,
                        "i // 200 AS o_w_id, i // 20 % 10 AS o_d_id, i % 20 AS o_id, pick(i, 1, 20) AS o_c_id",
                        keyed(
                                "o_w_id, o_d_id, o_id",
                                linked,
                                table -> refers(table, "o_w_id, o_d_id, o_c_id", "customer", "c_w_id, c_d_id, c_id")))
                .table(
                        "stock",
                        4_000,
                        "i // 500 AS s_w_id, i % 500 AS s_i_id, pick(i, 2, 90) AS s_quantity",
                        keyed(
                                "s_w_id, s_i_id",
                                linked,
                                table ->
                                        refers(refers(table, "s_w_id", "warehouse", "w_id"), "s_i_id", "item", "i_id")))
                .table(
                        "order_line",
                        8_000,
                        "i // 1000 AS ol_w_id, i // 100 % 10 AS ol_d_id, i // 5 % 20 AS ol_o_id, i % 5 AS ol_number,"
                                + " pick(i, 3, 500) AS ol_i_id, i // 1000 AS ol_supply_w_id",
                        keyed("ol_w_id, ol_d_id, ol_o_id, ol_number", linked, table -> {
                            refers(table, "ol_w_id, ol_d_id, ol_o_id", "orders", "o_w_id, o_d_id, o_id");
                            if (variant.equals("remote stock too")) {
                                refers(table, "ol_supply_w_id, ol_i_id", "stock", "s_w_id, s_i_id");
                            }
                        }));
    }

    private static Consumer<Table.Builder> keyed(String primaryKey, boolean linked, Consumer<Table.Builder> links) {
        return table -> {
            if (!primaryKey.isEmpty()) {
                table.primaryKey(primaryKey.split(", "));
            }
            if (linked) {
                links.accept(table);
            }
        };
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void tatpIsShardedBySubscriberWithAnIndexOnTheNumber(boolean uniqueNumber, @TempDir Path folder) throws Exception {
        try (Scenario tatp = new Scenario(folder)) {
            fillTatp(tatp, keyed("s_id", uniqueNumber, table -> table.unique("sub_nbr")));
            Advice advice = tatp.advise(TATP, 4);
            Design design = advice.recommended().design();
            assertThat(design.groups())
                    .singleElement()
                    .satisfies(group -> assertThat(group.tables().values())
                            .hasSize(4)
                            .allSatisfy(key -> assertThat(key).hasToString("{s_id: hashed}")));
            assertThat(design.indexes())
                    .extracting(IndexDesign::table, IndexDesign::columns, IndexDesign::unique)
                    .containsExactly(tuple(TableName.of("subscriber"), List.of("sub_nbr"), uniqueNumber));
            assertThat(advice.recommended().isReady()).isTrue();
            assertThat(advice.applicableDesign()).isEqualTo(design);
        }
    }

    @Test
    void aPartialUniqueKeyDoesNotBecomeAWholeOne(@TempDir Path folder) throws Exception {
        UniqueIndex partial =
                new UniqueIndex("live_number", false, List.of("sub_nbr"), List.of(), Optional.of("bit_1 = 0"), false);
        try (Scenario tatp = new Scenario(folder)) {
            fillTatp(tatp, keyed("s_id", true, table -> table.unique(partial)));
            Advice advice = tatp.advise(TATP, 4);
            assertThat(advice.recommended().design().indexes())
                    .extracting(IndexDesign::columns, IndexDesign::unique)
                    .containsExactly(tuple(List.of("sub_nbr"), false));
            assertThat(advice.recommended().findings())
                    .anyMatch(finding -> finding.kind() == Finding.Kind.UNIQUE_CONSTRAINT);
        }
    }

    @Test
    void smallTablesThatEveryTransactionWritesLeaveTheHomeNode(@TempDir Path folder) throws Exception {
        try (Scenario pgbench = new Scenario(folder)) {
            pgbench.table("accounts", 2_000, "i AS aid, 0 AS balance", table -> table.primaryKey("aid"))
                    .table("tellers", 80, "i AS tid, 0 AS balance", table -> table.primaryKey("tid"))
                    .table("history", 3, "i AS tid, i AS aid", table -> {});
            Advice advice = pgbench.advise("""
                    BEGIN;
                    UPDATE accounts SET balance = balance + $3 WHERE aid = $1;
                    UPDATE tellers SET balance = balance + $3 WHERE tid = $2;
                    INSERT INTO history VALUES ($2, $1);
                    COMMIT;
                    """, 4);
            assertThat(advice.recommended().title()).isEqualTo("accounts, history by aid; tellers by tid");
        }
    }

    private static void fillTatp(Scenario tatp, Consumer<Table.Builder> subscriberKeys) throws SQLException {
        tatp.table(
                        "subscriber",
                        2_000,
                        "i AS s_id, 'n' || lpad(i::TEXT, 14, '0') AS sub_nbr, 0 AS bit_1, pick(i, 1, 99999) AS vlr_location",
                        subscriberKeys)
                .table(
                        "access_info",
                        6_000,
                        "i // 3 AS s_id, i % 3 AS ai_type, pick(i, 2, 256) AS data1",
                        keyed("s_id, ai_type", true, table -> refers(table, "s_id", "subscriber", "s_id")))
                .table(
                        "special_facility",
                        4_000,
                        "i // 2 AS s_id, i % 2 AS sf_type, pick(i, 3, 256) AS data_a",
                        keyed("s_id, sf_type", true, table -> refers(table, "s_id", "subscriber", "s_id")))
                .table(
                        "call_forwarding",
                        8_000,
                        "i // 4 AS s_id, i // 2 % 2 AS sf_type, i % 2 * 8 AS start_time, 'n' || i AS numberx",
                        keyed(
                                "s_id, sf_type, start_time",
                                true,
                                table -> refers(table, "s_id, sf_type", "special_facility", "s_id, sf_type")));
    }
}
