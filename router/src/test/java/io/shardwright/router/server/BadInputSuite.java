package io.shardwright.router.server;

import static io.shardwright.cluster.testing.Waiting.inBackground;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.router.testing.RouterProcess;
import io.shardwright.router.wire.Frontend;
import io.shardwright.router.wire.MessageWriter;
import java.io.ByteArrayOutputStream;
import java.io.UncheckedIOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** A router with a 256 MB heap refuses what it cannot take, while a bystander goes on working. */
@Timeout(240)
class BadInputSuite {
    private static final int MEGABYTE = 1 << 20;

    private static TestCluster nodes;
    private static RouterProcess router;
    private static NodeLogin login;
    private static int port;

    private Connection bystander;
    private Future<Integer> work;
    private volatile boolean done;

    @BeforeAll
    static void start() throws Exception {
        nodes = TestCluster.start(2);
        nodes.onEveryNode("CREATE TABLE items (id int PRIMARY KEY, note text)");
        Jdbc.execute(nodes.node(0), "INSERT INTO items SELECT generate_series(1, 100)");
        nodes.apply("groups: {g: {tables: {items: {id: hashed}}}}");
        router = new RouterProcess(nodes, Map.of());
        login = router.login();
        port = login.address().port();
    }

    @AfterAll
    static void stop() {
        router.close();
        nodes.close();
    }

    @BeforeEach
    void standBy() throws SQLException {
        bystander = login.connect();
        work = inBackground(() -> {
            int rounds = 0;
            for (boolean last = false; !last; rounds++) {
                last = done;
                assertThat(Jdbc.column(bystander, "SELECT id FROM items WHERE id = ?", 1 + rounds % 100))
                        .hasSize(1);
                Thread.sleep(50);
            }
            return rounds;
        });
    }

    @AfterEach
    void theBystanderNoticedNothing() throws Exception {
        done = true;
        assertThat(work.get()).isPositive();
        bystander.close();
    }

    @Test
    void stalledLoginsAreEndedAndKeepNobodyOut() throws Exception {
        List<RawClient> stalled = new ArrayList<>();
        for (int number = 0; number < 300; number++) {
            RawClient client = new RawClient(port);
            if (number % 10 == 0) {
                client.greet(login);
            }
            stalled.add(client);
        }
        assertThat(Jdbc.rows(login, "SELECT 1")).containsExactly("1");
        try (RawClient trickling = new RawClient(port)) {
            trickling.out.int32(5_000);
            while (!trickling.in.available()) {
                trickling.out.int8(1).flush();
                Thread.sleep(200);
            }
            assertThat(trickling.errors()).containsExactly("08P01 the login took more than 15 seconds");
        }
        for (RawClient client : stalled) {
            assertThat(client.errors()).containsExactly("08P01 the login took more than 15 seconds");
            client.close();
        }
    }

    @Test
    void aStalledUploadCostsOthersAnErrorAtMostAndIsEnded() throws Exception {
        String large = "x".repeat(8 * MEGABYTE);
        try (RawClient stalled = RawClient.loggedIn(login);
                RawClient querying = RawClient.loggedIn(login);
                RawClient copying = RawClient.loggedIn(login)) {
            stalled.out.header(Frontend.QUERY, 14 * MEGABYTE);
            // This is more than the sockets can hold, so once it is sent the router has made room for the message.
            stalled.out.text("x".repeat(13 * MEGABYTE)).flush();
            Future<List<String>> copy = inBackground(() -> {
                copying.out
                        .begin(Frontend.QUERY)
                        .string("COPY items FROM STDIN")
                        .end();
                copying.out.begin(Frontend.COPY_DATA).text("-1\tsmall\n").end();
                copying.out
                        .begin(Frontend.COPY_DATA)
                        .text("-2\t" + large + "\n")
                        .end();
                copying.out.message(Frontend.COPY_DONE);
                return copying.errors();
            });

            assertThat(querying.query("SELECT length('" + large + "')"))
                    .singleElement()
                    .asString()
                    .startsWith("53200");
            assertThat(copy.get()).singleElement().asString().startsWith("53200");
            assertThat(copying.query("SELECT 1 / (1 - count(*)) FROM items WHERE id = -1"))
                    .isEmpty();
            assertThat(stalled.errors()).containsExactly("08P01 a large message did not arrive in time");
            assertThat(querying.query("SELECT length('" + large + "')")).isEmpty();
        }
    }

    @Test
    void whatIsNoPostgresClientIsToldSo() throws Exception {
        try (RawClient browser = new RawClient(port);
                RawClient smuggler = new RawClient(port)) {
            browser.out.text("GET / HTTP/1.1\r\n\r\n");
            smuggler.out.int32(8).int32(Frontend.SSL_REQUEST).text("ahead of the handshake");

            assertThat(browser.errors()).singleElement().asString().contains("08P01", "over the limit");
            assertThat(smuggler.errors()).singleElement().asString().contains("08P01", "unencrypted data");
        }
    }

    @Test
    void anOversizedMessageIsRefusedInWordsThatItsSenderGets() throws Exception {
        try (RawClient client = RawClient.loggedIn(login)) {
            assertThat(client.query("SELECT '" + "x".repeat(40 * MEGABYTE) + "'"))
                    .singleElement()
                    .asString()
                    .contains("over the limit");
        }
    }

    static Stream<Arguments> tooMuch() {
        return Stream.of(
                        Arguments.of("54001", "SELECT " + "(".repeat(20_000) + "1" + ")".repeat(20_000)),
                        Arguments.of(
                                "54001",
                                "SELECT * FROM " + "(SELECT * FROM ".repeat(5_000) + "items" + ") t".repeat(5_000)),
                        Arguments.of("54000", "SELECT * FROM items WHERE id IN (" + "1,".repeat(6 * MEGABYTE) + "1)"),
                        Arguments.of(
                                "54000", "SELECT count(*) FROM items WHERE note = '" + "x".repeat(15 * MEGABYTE) + "'"),
                        Arguments.of("54000", "SELECT;".repeat(2 * MEGABYTE)),
                        Arguments.of("54000", "DO $$BEGIN PERFORM " + "1+".repeat(6 * MEGABYTE) + "1; END$$"))
                .map(pair -> Arguments.of(pair.get()[0], Named.of("text", pair.get()[1])));
    }

    @ParameterizedTest
    @MethodSource("tooMuch")
    void aStatementPastALimitIsRefusedAndItsSessionGoesOn(String state, String sql) throws Exception {
        try (RawClient client = RawClient.loggedIn(login)) {
            assertThat(client.query(sql)).singleElement().asString().startsWith(state);
            assertThat(client.query("SELECT 1")).isEmpty();
        }
    }

    @Test
    void manyLargeStatementsAtOnceTakeTurns() throws Exception {
        String numbers = IntStream.range(0, 50_000).mapToObj(String::valueOf).collect(joining(","));
        List<String> statements = List.of(
                "SELECT count(*) FROM items WHERE id IN (" + numbers + ")",
                "INSERT INTO items VALUES "
                        + IntStream.range(1000, 17_000)
                                .mapToObj(id -> "(" + id + ",'a')")
                                .collect(joining(",")) + " ON CONFLICT DO NOTHING",
                "SELECT count(*) FROM items WHERE note = '" + "x".repeat(14 * MEGABYTE) + "' AND id = 1",
                "SELECT count(*) FROM items WHERE note = '" + "x".repeat(10 * MEGABYTE) + "'",
                "SELECT count(*) FROM items WHERE id = ANY ('{" + "1,2,".repeat(MEGABYTE) + "3}')");
        List<Callable<List<String>>> clients = new ArrayList<>();
        for (int number = 0; number < 3 * statements.size(); number++) {
            String sql = statements.get(number % statements.size());
            clients.add(() -> {
                try (RawClient client = RawClient.loggedIn(login)) {
                    return client.query(sql);
                }
            });
        }
        for (Future<List<String>> errors :
                clients.stream().map(Waiting::inBackground).toList()) {
            assertThat(errors.get()).allMatch(error -> error.matches("53200 the router's .* are in use.*|40001 .*"));
        }
        for (Callable<List<String>> alone : clients.subList(0, statements.size())) {
            await().atMost(Duration.ofMinutes(1)).until(alone, List::isEmpty);
        }
    }

    @Test
    void aSessionCannotHoardPreparedStatementsOrPortals() throws Exception {
        String large = "x".repeat(MEGABYTE);
        try (RawClient client = RawClient.loggedIn(login)) {
            for (int number = 0; number < 30; number++) {
                client.out
                        .begin(Frontend.PARSE)
                        .string("s" + number)
                        .string("SELECT 1 /* " + large.repeat(3) + " */")
                        .int16(0)
                        .end();
            }
            client.out.message(Frontend.SYNC);
            assertThat(client.errors()).singleElement().asString().startsWith("54000");
            assertThat(client.query("DEALLOCATE ALL; BEGIN")).isEmpty();

            client.out
                    .begin(Frontend.PARSE)
                    .string("")
                    .string("SELECT $1::text")
                    .int16(0)
                    .end();
            for (int number = 0; number < 80; number++) {
                client.out
                        .begin(Frontend.BIND)
                        .string("p" + number)
                        .string("")
                        .int16(0)
                        .int16(1)
                        .value(large.getBytes(UTF_8))
                        .int16(0)
                        .end();
            }
            client.out.message(Frontend.SYNC);
            assertThat(client.errors()).singleElement().asString().startsWith("54000");
        }
    }

    @Test
    void mangledMessagesNeverFaultTheRouter() throws Exception {
        Random random = new Random(Long.getLong("seed", 1));
        for (int round = 0; round < Integer.getInteger("rounds", 400); round++) {
            try (RawClient client = round % 8 == 0 ? new RawClient(port) : RawClient.loggedIn(login)) {
                if (round % 16 == 0) {
                    client.greet(login);
                }
                byte[] sent = mangled(random, round % 16 == 8);
                client.out.bytes(sent, 0, sent.length);
                assertThat(client.lastErrors())
                        .as(HexFormat.of().formatHex(sent))
                        .isNotEmpty()
                        .noneMatch(error -> error.contains("the router failed"));
            }
        }
    }

    /** A valid conversation in which a few bytes are changed, mostly with the messages' lengths left right. */
    private static byte[] mangled(Random random, boolean greeting) {
        ByteArrayOutputStream all = new ByteArrayOutputStream();
        MessageWriter out = new MessageWriter(all, UncheckedIOException::new);
        if (greeting) {
            out.beginUntyped()
                    .int32(Frontend.PROTOCOL_3_0)
                    .string("user")
                    .string("postgres")
                    .string("options")
                    .string("-c a=b")
                    .int8(0)
                    .end();
        }
        out.begin('p')
                .string("SCRAM-SHA-256")
                .value("n,,n=,r=abc".getBytes(UTF_8))
                .end();
        out.flush();
        if (!greeting && random.nextInt(20) > 0) {
            all.reset();
        }
        out.begin(Frontend.QUERY).string("BEGIN").end();
        out.begin(Frontend.PARSE)
                .string("s")
                .string("SELECT id FROM items WHERE id = $1 OR id = ANY ($2)")
                .int16(2)
                .int32(23)
                .int32(1007)
                .end();
        out.begin(Frontend.DESCRIBE).int8('S').string("s").end();
        out.begin(Frontend.BIND)
                .string("p")
                .string("s")
                .int16(1)
                .int16(1)
                .int16(2)
                .int32(4)
                .int32(7)
                .int32(28)
                .int32(1)
                .int32(0)
                .int32(23)
                .int32(1)
                .int32(1)
                .int32(4)
                .int32(9)
                .int16(1)
                .int16(1)
                .end();
        out.begin(Frontend.DESCRIBE).int8('P').string("p").end();
        out.begin(Frontend.EXECUTE).string("p").int32(1).end();
        out.begin(Frontend.CLOSE).int8('P').string("p").end();
        out.message(Frontend.SYNC);
        out.begin(Frontend.FUNCTION_CALL)
                .int32(957)
                .int16(1)
                .int16(1)
                .int16(1)
                .int32(4)
                .int32(0)
                .int16(1)
                .end();
        out.begin(Frontend.QUERY)
                .string("COPY items FROM STDIN (FORMAT binary)")
                .end();
        out.begin(Frontend.COPY_DATA)
                .text("PGCOPY\n")
                .int8(0xff)
                .text("\r\n")
                .int8(0)
                .int32(0)
                .int32(0)
                .int16(2)
                .int32(4)
                .int32(-5)
                .int32(-1)
                .int16(-1)
                .end();
        out.message(Frontend.COPY_DONE);
        out.flush();
        byte[] bytes = all.toByteArray();
        for (int changes = 1 + random.nextInt(3); changes > 0; changes--) {
            bytes[random.nextInt(bytes.length)] =
                    (byte) (random.nextBoolean() ? random.nextInt() : random.nextInt(4) - 1);
        }
        return bytes;
    }
}
