package io.shardwright.app.command.cluster;

import static java.nio.file.StandardOpenOption.APPEND;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.app.Launcher;
import io.shardwright.cluster.local.LocalCatalog;
import io.shardwright.cluster.local.PostgresBinaries;
import io.shardwright.cluster.local.PostgresServer;
import io.shardwright.cluster.testing.Programs;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A cluster on the machine's own PostgreSQL as initdb leaves it, set up by running the fixes that the commands name. */
class OwnServersSuite {
    private static final String ROUTERS_PASSWORD = "router-secret";
    private static final String DESIGN = "{groups: {g: {tables: {orders: {customer: hashed}}}}, reference: [kinds]}";

    @TempDir
    Path directory;

    private Launcher user;
    private Launcher administrator;
    private PostgresBinaries binaries;
    private LocalCatalog zooKeeper;
    private final List<PostgresServer> servers = new ArrayList<>();

    @BeforeEach
    void start() throws Exception {
        user = new Launcher(directory);
        administrator = new Launcher(directory);
        administrator.environment().put("PGPASSWORD", "admin");
        binaries = PostgresBinaries.installedIn(
                Path.of(user.program("pg_config", "--bindir").succeeds().strip()));
        zooKeeper = LocalCatalog.start(directory.resolve("zookeeper"), 0);
    }

    @AfterEach
    void stop() throws Exception {
        user.close();
        zooKeeper.close();
        for (PostgresServer server : servers) {
            server.close();
        }
    }

    @Test
    void anExistingDatabaseGrowsIntoACluster() throws Exception {
        String catalog = "zk://127.0.0.1:" + zooKeeper.port() + "/shop";
        int first = newServer("UTC");
        sql(first, """
                CREATE ROLE app LOGIN PASSWORD 'app'; GRANT CREATE ON SCHEMA public TO app; SET ROLE app;
                CREATE TABLE kinds (id int PRIMARY KEY, name varchar(9) CHECK (name IN ('a', 'b')));
                CREATE TABLE orders (id serial PRIMARY KEY, customer int, kind int REFERENCES kinds, code int UNIQUE);
                INSERT INTO kinds VALUES (1, 'a'); INSERT INTO orders (customer, kind) SELECT i, 1 FROM generate_series(1, 900) i""");

        String refusal = user.shardwright("init", "--catalog", catalog, "--node", url(first, "sw:" + ROUTERS_PASSWORD))
                .fails();
        assertThat(refusal)
                .contains(
                        "max_prepared_transactions",
                        "GRANT CREATE ON DATABASE",
                        "pg_authid",
                        "session_replication_role",
                        "GRANT app TO sw")
                .doesNotContain(ROUTERS_PASSWORD);
        fix(first, refusal);
        user.shardwright("init", "--catalog", catalog, "--node", url(first, "sw:" + ROUTERS_PASSWORD))
                .succeeds();
        assertThat(user.shardwright("router", "--catalog", catalog).fails())
                .contains("No password is known", "PGPASSWORD");
        user.environment()
                .put(
                        "PGPASSFILE",
                        user.file("pgpass", "*:*:*:sw:" + ROUTERS_PASSWORD + "\n")
                                .toString());
        user.program("chmod", "600", "pgpass").succeeds();
        Path design = user.file("design.yaml", DESIGN);
        user.shardwright("apply", design, "--catalog", catalog).succeeds();
        String router = user.shardwright("router", "--catalog", catalog, "--port", 0)
                .url()
                .replace("//", "//app:app@");

        int second = newServer("Asia/Tokyo");
        sql(second, "CREATE ROLE app LOGIN PASSWORD 'app'");
        StringBuilder refusals = new StringBuilder();
        for (int attempt = 0; attempt < 4; attempt++) {
            Programs.Run add = user.shardwright("node", "add", url(second, "sw"), "--catalog", catalog);
            if (add.status() == 0) {
                break;
            }
            refusals.append(add.err());
            fix(second, add.err());
        }
        assertThat(refusals)
                .contains("TimeZone is Asia/Tokyo", "another SCRAM verifier")
                .doesNotContain("SCRAM-SHA-256$");
        assertThat(user.shardwright("node", "add", url(second, "sw"), "--catalog", catalog)
                        .fails())
                .as(refusals.toString())
                .contains("already node2");
        user.shardwright("apply", design, "--catalog", catalog).succeeds();
        user.shardwright("verify", "--catalog", catalog).succeeds();

        assertThat(Integer.parseInt(sql(second, "SELECT count(*) FROM orders"))).isBetween(380, 520);
        assertThat(user.shardwright("advise", "--catalog", catalog, "--json")
                        .json()
                        .at("/tables/0/rows")
                        .asInt())
                .isEqualTo(900);
        user.psql(router, "UPDATE orders SET code = id");
        assertThat(user.program("psql", "-X", "-c", "UPDATE orders SET code = 1 WHERE id = 2", router)
                        .fails())
                .contains("orders_code_key");
        user.shardwright("verify", "--catalog", catalog).succeeds();
        zooKeeper.close();
        user.psql(router, "ALTER TABLE orders ADD note text");
        user.psql(router, "INSERT INTO orders (customer, kind) VALUES (1, 1), (2, 1), (3, 1), (4, 1)");
        assertThat(user.psql(router, "SELECT count(*), max(id), count(note) FROM orders"))
                .isEqualTo("904|904|0");
    }

    @Test
    void copyingTheSchemaAndAdvisingRunNoCodeAsTheRoutersRole() throws Exception {
        String catalog = "zk://127.0.0.1:" + zooKeeper.port() + "/shop";
        user.environment().put("PGPASSWORD", ROUTERS_PASSWORD);
        String verifier = sql(newServer("UTC"), """
                CREATE ROLE any_role PASSWORD 'app'; SELECT rolpassword FROM pg_authid WHERE rolname = 'any_role'""");
        for (int server : List.of(0, newServer("UTC"))) {
            sql(server, """
                    CREATE ROLE app LOGIN PASSWORD '%s'; CREATE ROLE "other app" ROLE app;
                    GRANT CREATE ON SCHEMA public TO app, "other app";
                    GRANT CREATE ON DATABASE postgres TO app; GRANT app, "other app" TO sw""".formatted(verifier));
        }
        sql(0, """
                SET ROLE app; CREATE SCHEMA shop;
                CREATE FUNCTION probe(int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$
                BEGIN
                    ASSERT NOT has_table_privilege('pg_authid', 'SELECT'), current_user;
                    RETURN $1;
                END $$;
                CREATE FUNCTION twice(n int) RETURNS int LANGUAGE sql BEGIN ATOMIC SELECT 1; SELECT 2 * n; END;
                CREATE TABLE kinds (id int PRIMARY KEY, next int GENERATED ALWAYS AS (id + probe(1)) STORED);
                CREATE INDEX ON kinds ((id + probe(0))); GRANT REFERENCES ON kinds TO "other app";
                CREATE TABLE shop.notes (words text DEFAULT E'é?\\n\\\\restrict a');
                SET ROLE "other app";
                CREATE TABLE orders (id serial PRIMARY KEY, customer int, kind int REFERENCES kinds, code int UNIQUE);
                RESET ROLE; SET ROLE app; INSERT INTO kinds VALUES (1);
                SET ROLE "other app"; INSERT INTO orders (customer, kind) SELECT i, 1 FROM generate_series(1, 900) i""");
        fix(
                0,
                user.shardwright("init", "--catalog", catalog, "--node", url(0, "sw"))
                        .fails());
        user.shardwright("init", "--catalog", catalog, "--node", url(0, "sw")).succeeds();
        Path design = user.file("design.yaml", DESIGN);
        user.shardwright("apply", design, "--catalog", catalog).succeeds();
        fix(
                1,
                user.shardwright("node", "add", url(1, "sw"), "--catalog", catalog)
                        .fails());
        user.shardwright("node", "add", url(1, "sw"), "--catalog", catalog).succeeds();
        user.shardwright("apply", design, "--catalog", catalog).succeeds();
        user.shardwright("verify", "--catalog", catalog).succeeds();

        assertThat(user.shardwright("advise", "--catalog", catalog).fails()).contains("Reading public.kinds may run");
        String router =
                user.shardwright("router", "--catalog", catalog, "--port", 0).url();
        assertThat(user.shardwright("advise", router.replace("//", "//app:app@"), "--catalog", catalog)
                        .succeeds())
                .contains("orders");
    }

    /** Runs each fix as it is printed: a command in the shell, or statements as a superuser. */
    private void fix(int server, String refusal) throws Exception {
        for (MatchResult fix : Pattern.compile("(?m)^ +(?:Fix: |(?=pg_dump))(.*)")
                .matcher(refusal)
                .results()
                .toList()) {
            if (fix.group(1).matches("(psql|pg_dump).*")) {
                administrator.program("sh", "-c", fix.group(1)).succeeds();
            } else {
                sql(server, fix.group(1).substring(0, fix.group(1).indexOf(';')));
            }
        }
        if (refusal.contains("restart")) {
            int port = servers.get(server).port();
            servers.get(server).close();
            servers.set(server, start(server, port));
        }
    }

    private int newServer(String timeZone) throws Exception {
        int number = servers.size();
        Path data = Files.createDirectory(directory.resolve("server" + number));
        binaries.runAs().claim(data);
        binaries.run(
                "initdb",
                List.of(
                        "-D",
                        data.toString(),
                        "-U",
                        "postgres",
                        "-A",
                        "scram-sha-256",
                        "-E",
                        "UTF8",
                        "-N",
                        "--pwfile=" + user.file("password", "admin")),
                "");
        Files.writeString(data.resolve("postgresql.conf"), "timezone = '" + timeZone + "'\n", APPEND);
        servers.add(start(number, 0));
        sql(number, "CREATE ROLE sw LOGIN PASSWORD '" + ROUTERS_PASSWORD + "'");
        return number;
    }

    private PostgresServer start(int number, int port) throws Exception {
        return PostgresServer.start(
                binaries, directory.resolve("server" + number), directory.resolve(number + ".log"), port);
    }

    private String sql(int server, String statements) throws Exception {
        return administrator.psql(url(server, "postgres"), statements);
    }

    private String url(int server, String role) {
        return "postgresql://" + role + "@127.0.0.1:" + servers.get(server).port() + "/postgres";
    }
}
