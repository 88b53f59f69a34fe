package io.shardwright.router.index;

import static io.shardwright.cluster.testing.Jdbc.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.index.IndexStatus;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.router.testing.KeysCluster;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A unique key that contains a link has no global index, and gets one when the link ends. */
class LinkedKeysSuite {
    private static KeysCluster cluster;
    private static int shop;
    private static int otherShop;

    @BeforeAll
    static void start() throws IOException, SQLException {
        cluster = new KeysCluster();
        shop = cluster.shop(1, 0);
        otherShop = cluster.shop(2, 0);
        cluster.execute("INSERT INTO orders (id, shop) VALUES (1, %d), (2, %d)".formatted(shop, otherShop));
    }

    @AfterEach
    void verifyFindsNothing() throws SQLException {
        assertThat(cluster.nodes.problems()).isEmpty();
        cluster.execute("DELETE FROM parcels; DELETE FROM lines; DROP INDEX IF EXISTS one_each");
    }

    @AfterAll
    static void stop() {
        cluster.close();
    }

    private static List<String> globalIndexes() {
        return IndexStatus.read(cluster.nodes.cluster()).stream()
                .map(IndexStatus::name)
                .toList();
    }

    private static void insert(String table, int ofShop, String order) throws SQLException {
        Jdbc.execute(
                cluster.routed(1), "INSERT INTO %s (shop, order_id) VALUES (%d, %s)".formatted(table, ofShop, order));
    }

    @Test
    void theIndexComesAndGoesWithTheForeignKey() throws SQLException {
        cluster.execute("CREATE UNIQUE INDEX one_each ON lines (order_id)");
        insert("lines", shop, "1");
        assertFails("23505", () -> insert("lines", shop, "1"));
        assertThat(globalIndexes()).isEmpty();

        cluster.execute("ALTER TABLE lines DROP CONSTRAINT lines_order_id_fkey");
        assertThat(globalIndexes()).containsExactly("one_each");
        assertFails("23505", () -> insert("lines", otherShop, "1"));

        cluster.execute("ALTER TABLE lines ADD FOREIGN KEY (order_id) REFERENCES orders");
        assertThat(globalIndexes()).isEmpty();
    }

    @Test
    void nullsThatAreNotDistinctMayBeOnAnyNode() throws SQLException {
        cluster.execute("CREATE UNIQUE INDEX one_each ON lines (order_id) NULLS NOT DISTINCT");
        insert("lines", shop, "NULL");
        assertFails("23505", () -> insert("lines", otherShop, "NULL"));
    }

    @Test
    void aRowThatPointsAtAnotherKeyBringsTheIndex() throws SQLException {
        cluster.execute("CREATE UNIQUE INDEX one_each ON parcels (order_id)");
        insert("parcels", shop, "1");
        assertFails("23505", () -> insert("parcels", otherShop, "1"));
        assertThat(globalIndexes()).isEmpty();

        insert("parcels", shop, "2");
        assertThat(globalIndexes()).containsExactly("one_each");
        assertFails("23505", () -> insert("parcels", otherShop, "2"));
        assertThat(cluster.value(
                        "SELECT count(*) FROM parcels p JOIN orders o ON o.id = p.order_id WHERE p.shop = " + shop))
                .isEqualTo("2");
    }
}
