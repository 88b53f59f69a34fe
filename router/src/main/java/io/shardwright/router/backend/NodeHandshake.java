package io.shardwright.router.backend;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.ongres.scram.client.ScramClient;
import com.ongres.scram.common.exception.ScramException;
import io.shardwright.cluster.node.PinnedSettings;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.wire.Backend;
import io.shardwright.router.wire.Frontend;
import io.shardwright.router.wire.Link;
import io.shardwright.router.wire.MessageReader;
import io.shardwright.router.wire.MessageWriter;
import io.shardwright.router.wire.SqlError;
import java.io.IOException;
import java.util.List;
import javax.net.ssl.SSLException;

/** Logs a new connection in to a node. */
final class NodeHandshake {
    private static final String STARTING_OR_STOPPING = "57P03";
    private static final String MECHANISM = "SCRAM-SHA-256";

    private NodeHandshake() {}

    static NodeConnection open(Endpoint endpoint, Login login) {
        try {
            Link link = endpoint.open();
            NodeConnection connection = new NodeConnection(endpoint, login, link);
            try {
                perform(endpoint, login, connection.in(), connection.out());
                connection.finish();
                if (login.parameters().entrySet().containsAll(PinnedSettings.AT_LOGIN.entrySet())) {
                    PinnedSettings.afterLogin(connection.reported().getOrDefault("server_version", ""))
                            .ifPresent(connection::run);
                }
                link.socket().setSoTimeout(0);
                return connection;
            } catch (RuntimeException e) {
                connection.close();
                throw e instanceof SqlError error && error.state().equals(STARTING_OR_STOPPING)
                        ? unreachable(endpoint, e)
                        : e;
            }
        } catch (IOException e) {
            throw unreachable(endpoint, e);
        }
    }

    private static ShardwrightException unreachable(Endpoint endpoint, Exception cause) {
        return new ShardwrightException(
                SqlState.CONNECTION_FAILURE,
                "node " + endpoint.node() + " cannot be reached: " + cause.getMessage(),
                cause instanceof SSLException
                        ? "Check its certificate against the host and sslrootcert in its URL."
                        : "Check that its PostgreSQL server is running.",
                cause);
    }

    private static void perform(Endpoint endpoint, Login login, MessageReader in, MessageWriter out) {
        out.beginUntyped().int32(Frontend.PROTOCOL_3_0);
        out.string("user").string(login.user()).string("database").string(endpoint.database());
        login.parameters().forEach((name, value) -> out.string(name).string(value));
        out.int8(0).end();

        int method = exchange(in, out);
        if (method == Backend.AUTHENTICATED) {
            return;
        }
        if (method != Backend.SASL) {
            throw new ShardwrightException(
                    SqlState.INVALID_AUTHORIZATION,
                    "node " + endpoint.node() + " asks role \"" + login.user() + "\" for a login other than SCRAM",
                    "Use scram-sha-256 for the router's address in that node's pg_hba.conf.");
        }
        ScramClient scram = login.secret()
                .give(ScramClient.builder()
                        .advertisedMechanisms(List.of(MECHANISM))
                        .username("*"))
                .build();
        try {
            out.begin(Frontend.PASSWORD)
                    .string(MECHANISM)
                    .value(scram.clientFirstMessage().toString().getBytes(UTF_8))
                    .end();
            exchange(in, out);
            scram.serverFirstMessage(new String(in.rest(), UTF_8));
            out.begin(Frontend.PASSWORD)
                    .text(scram.clientFinalMessage().toString())
                    .end();
            exchange(in, out);
            scram.serverFinalMessage(new String(in.rest(), UTF_8));
            exchange(in, out);
        } catch (ScramException | SqlError e) {
            throw new ShardwrightException(
                    SqlState.INVALID_PASSWORD,
                    "node " + endpoint.node() + " refused role \"" + login.user() + "\": " + e.getMessage(),
                    "Every node must hold the same SCRAM verifier for a role. Set its password through the router.",
                    e);
        }
    }

    /** Sends what is written, and gives the kind of the authentication message that answers it. */
    private static int exchange(MessageReader in, MessageWriter out) {
        out.flush();
        if (in.next() == Backend.ERROR) {
            throw SqlError.read(in);
        }
        return in.int32();
    }
}
