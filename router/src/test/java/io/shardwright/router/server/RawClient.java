package io.shardwright.router.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.ongres.scram.client.ScramClient;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.router.wire.Backend;
import io.shardwright.router.wire.Frontend;
import io.shardwright.router.wire.MessageReader;
import io.shardwright.router.wire.MessageWriter;
import io.shardwright.router.wire.SqlError;
import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;

/** Sends a router of a test's own whatever bytes the test likes. */
final class RawClient implements AutoCloseable {
    private static final int PATIENCE_MILLIS = 60_000;

    final Socket socket;
    final MessageWriter out;
    final MessageReader in;

    RawClient(int port) throws IOException {
        socket = new Socket(InetAddress.getLoopbackAddress(), port);
        socket.setSoTimeout(PATIENCE_MILLIS);
        socket.setTcpNoDelay(true);
        out = new MessageWriter(socket.getOutputStream(), UncheckedIOException::new);
        in = new MessageReader(socket.getInputStream(), Integer.MAX_VALUE, UncheckedIOException::new);
    }

    static RawClient loggedIn(NodeLogin login) throws Exception {
        RawClient client = new RawClient(login.address().port());
        client.greet(login);
        ScramClient scram = ScramClient.builder()
                .advertisedMechanisms(List.of("SCRAM-SHA-256"))
                .username("*")
                .password(login.password().toCharArray())
                .build();
        client.out
                .begin('p')
                .string("SCRAM-SHA-256")
                .value(scram.clientFirstMessage().toString().getBytes(UTF_8))
                .end();
        scram.serverFirstMessage(client.challenge());
        client.out.begin('p').text(scram.clientFinalMessage().toString()).end();
        assertThat(client.errors()).isEmpty();
        return client;
    }

    /** Goes as far as the request for a password. */
    void greet(NodeLogin login) {
        out.beginUntyped()
                .int32(Frontend.PROTOCOL_3_0)
                .string("user")
                .string(login.address().user())
                .string("database")
                .string(login.address().database())
                .int8(0)
                .end();
        challenge();
    }

    private String challenge() {
        out.flush();
        assertThat(in.next()).isEqualTo(Backend.AUTHENTICATION);
        in.int32();
        return new String(in.rest(), UTF_8);
    }

    /** Sends what is written, and reads until the router is ready or says goodbye. Each error is its SQLSTATE and message. */
    List<String> errors() {
        return errors(false);
    }

    /** The same, but it says that nothing more will come, and reads to the end. */
    List<String> lastErrors() throws IOException {
        out.flush();
        socket.shutdownOutput();
        return errors(true);
    }

    private List<String> errors(boolean toTheEnd) {
        out.flush();
        List<String> errors = new ArrayList<>();
        try {
            for (char type = in.next(); toTheEnd || type != Backend.READY; type = in.next()) {
                if (type == Backend.ERROR) {
                    SqlError error = SqlError.read(in);
                    errors.add(error.state() + " " + error.getMessage());
                }
            }
        } catch (UncheckedIOException ended) {
            assertThat(ended).hasCauseInstanceOf(EOFException.class);
        }
        return errors;
    }

    List<String> query(String sql) {
        out.begin(Frontend.QUERY).string(sql).end();
        return errors();
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
