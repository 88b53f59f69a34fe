package io.shardwright.router.server;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.wire.Backend;
import io.shardwright.router.wire.Frontend;
import io.shardwright.router.wire.MessageReader;
import io.shardwright.router.wire.MessageWriter;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What a new connection asks for. */
sealed interface Startup {
    /** To stop another connection's statement. */
    record Cancel(int processId, int key) implements Startup {}

    /**
     * To log in.
     *
     * @param certificate the router's, if the connection is encrypted
     */
    record Connect(String user, String database, Map<String, String> parameters, Optional<X509Certificate> certificate)
            implements Startup {}

    /** Reads the request, and answers the offers of encryption and of newer protocols that come before it. */
    static Startup read(MessageReader in, MessageWriter out, Transport transport) {
        in.nextUntyped();
        int code = in.int32();
        Optional<X509Certificate> certificate = Optional.empty();
        for (int offer : new int[] {Frontend.GSS_REQUEST, Frontend.SSL_REQUEST, Frontend.GSS_REQUEST}) {
            if (code == offer) {
                if (in.buffered()) {
                    // Whoever put them there could have them taken for part of the encrypted session.
                    throw new ShardwrightException(
                            SqlState.PROTOCOL_VIOLATION, "received unencrypted data after a request for encryption");
                }
                boolean accepted = offer == Frontend.SSL_REQUEST && transport.offersTls();
                out.int8(accepted ? 'S' : 'N').flush();
                certificate = accepted ? Optional.of(transport.startTls()) : certificate;
                in.nextUntyped();
                code = in.int32();
            }
        }
        if (code == Frontend.CANCEL_REQUEST) {
            return new Cancel(in.int32(), in.int32());
        }
        if (code >>> 16 != Frontend.PROTOCOL_3_0 >>> 16) {
            throw ShardwrightException.refusal(
                    "unsupported frontend protocol " + (code >>> 16) + "." + (code & 0xffff),
                    "Use a client that speaks PostgreSQL's protocol 3.");
        }

        Map<String, String> parameters = new HashMap<>();
        List<String> extensions = new ArrayList<>();
        for (String name = in.string(); !name.isEmpty(); name = in.string()) {
            String value = in.string();
            if (name.startsWith("_pq_.")) {
                extensions.add(name);
            } else {
                parameters.put(name, value);
            }
        }
        if (code != Frontend.PROTOCOL_3_0 || !extensions.isEmpty()) {
            out.begin(Backend.NEGOTIATE_VERSION).int32(Frontend.PROTOCOL_3_0).int32(extensions.size());
            extensions.forEach(out::string);
            out.end();
        }

        String user = parameters.remove("user");
        if (user == null || user.isEmpty()) {
            throw new ShardwrightException(
                    SqlState.INVALID_AUTHORIZATION, "no PostgreSQL user name specified in startup packet");
        }
        String replication = parameters.remove("replication");
        if (replication != null && !List.of("false", "off", "no", "0").contains(replication)) {
            throw ShardwrightException.refusal(
                    "a router has no write-ahead log to replicate", "Connect to each node directly.");
        }
        String database = parameters.remove("database");
        return new Connect(user, database == null || database.isEmpty() ? user : database, parameters, certificate);
    }
}
