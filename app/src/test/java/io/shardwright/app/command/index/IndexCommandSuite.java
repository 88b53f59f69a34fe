package io.shardwright.app.command.index;

import static io.shardwright.cluster.testing.Jdbc.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.shardwright.app.Console;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.router.testing.IndexedCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the commands say of global indexes. After each test, {@code verify} must find nothing wrong. */
class IndexCommandSuite {
    private static IndexedCluster cluster;
    private static Console console;

    @BeforeAll
    static void start() throws IOException, SQLException {
        cluster = new IndexedCluster();
        console = new Console(cluster.nodes.folder());
        cluster.execute(IndexedCluster.file("schema.sql"));
        cluster.nodes.apply(IndexedCluster.file("design.yaml"));
    }

    @AfterAll
    static void stop() {
        cluster.close();
    }

    @AfterEach
    void verify() {
        assertThat(cluster.nodes.problems()).isEmpty();
    }

    @Test
    void theAdvisorsIndexesApplyAsWritten(@TempDir Path folder) throws IOException, SQLException {
        String schema = """
                CREATE TABLE subscribers (id int PRIMARY KEY, phone text UNIQUE, device bigint, place int);
                CREATE INDEX ON subscribers (device);
                INSERT INTO subscribers SELECT n, 'phone' || n, n * 7, 0 FROM generate_series(1, 2000) n""";
        Jdbc.execute(cluster.nodes.plain(), schema);
        cluster.execute(schema);
        Path workload = Files.writeString(folder.resolve("workload.sql"), """
                INSERT INTO subscribers VALUES ($1, $2, $3, $4);
                -- weight: 60
                UPDATE subscribers SET place = $2 WHERE id = $1;
                -- weight: 20
                SELECT * FROM subscribers WHERE phone = $1;
                -- weight: 20
                SELECT * FROM subscribers WHERE device = $1;""");
        Path design = folder.resolve("design.yaml");
        String source = cluster.nodes.plain().urlWithPassword();
        String advice =
                Console.PLAIN.prints(0, "advise", source, "--nodes", 4, "--workload", workload, "--out", design);
        console.succeeds("apply " + design);

        assertThat(cluster.indexes("subscribers"))
                .as(advice)
                .containsExactly("subscribers_by_device", "subscribers_by_phone");
        cluster.assertReachesAtMostTwoNodes("SELECT id FROM subscribers WHERE phone = 'phone9'", "subscribers");
        cluster.assertReachesAtMostTwoNodes("SELECT id FROM subscribers WHERE device = 70", "subscribers");
        assertFails("23505", () -> cluster.execute("INSERT INTO subscribers VALUES (0, 'phone9')"));
        assertThat(cluster.nodes.problems()).isEmpty();
        cluster.execute("DROP TABLE subscribers");
        // This forgets the table's group.
        cluster.nodes.apply(IndexedCluster.file("design.yaml"));
    }

    @Test
    void anAsynchronousIndexShowsItsLagAndCatchesUp() throws Exception {
        assertThat(console.succeeds("index create posts_by_n posts n --async")).contains("is ready");
        String backlog =
                "shardwright.index_" + cluster.status("posts_by_n").group().replaceAll(".*:", "") + "_backlog";
        List<Connection> holders = new ArrayList<>();
        try {
            // The worker takes the backlog and then fails, as if it were killed in every batch.
            for (int node = 0; node < 4; node++) {
                holders.add(cluster.nodes.superuser(node).connect());
                Jdbc.run(holders.get(node), "BEGIN; LOCK " + backlog.replace("_backlog", "") + " IN SHARE MODE");
            }
            cluster.execute("UPDATE posts SET n = 5000 WHERE user_id = 101 AND n = 100");
            assertThat(cluster.rows("SELECT user_id FROM posts WHERE n = 100")).isEmpty();
            assertThat(cluster.rows("UPDATE posts SET n = 5001 WHERE n = 5000 RETURNING user_id"))
                    .containsExactly("101");
            JsonNode status = console.json("status")
                    .path("indexes")
                    .valueStream()
                    .filter(index -> index.path("name").asText().equals("posts_by_n"))
                    .findFirst()
                    .orElseThrow();
            assertThat(status.path("backlog").asLong()).isEqualTo(4);
            assertThat(status.path("lagSeconds").asDouble()).isPositive();
            assertThat(cluster.nodes.problems()).isEmpty();
        } finally {
            for (Connection holder : holders) {
                holder.close();
            }
        }
        Waiting.await("an empty backlog", () -> cluster.status("posts_by_n").backlog() == 0);
        assertThat(cluster.rows("SELECT user_id FROM posts WHERE n = 5001")).containsExactly("101");
        assertThat(console.succeeds("index list")).contains("posts_by_n", "async, hashed");
        console.succeeds("index drop posts_by_n");
        assertThat(cluster.rows("SELECT 1 FROM pg_class WHERE relname = 'posts_by_n'"))
                .isEmpty();
    }

    @Test
    void refusesWhatItCannotBuildOrDrop() throws SQLException {
        assertThat(console.fails("index drop users_email_key")).contains("DROP CONSTRAINT");
        assertThat(console.fails("index create twins cards kind --unique")).contains("has duplicates");
        assertThat(console.fails("index create twins cities name")).contains("not a sharded table");
        assertThat(console.fails("index create twins users absent")).contains("lacks");
        assertThat(cluster.rows("SELECT 1 FROM pg_class WHERE relname = 'twins'"))
                .isEmpty();
    }

    @Test
    void rebuildsAnIndex() {
        assertThat(console.succeeds("index rebuild cards_number_key")).contains("is rebuilt");
    }
}
