package io.shardwright.cluster.node;

import com.google.common.net.HostAndPort;
import com.google.common.net.PercentEscaper;

/** Where a node's database listens, and the router's role there. It holds no password, so it may be stored and shown. */
public record NodeAddress(String host, int port, String database, String user) {
    private static final PercentEscaper ESCAPER = new PercentEscaper("-._~", false);

    public NodeAddress withUser(String other) {
        return new NodeAddress(host, port, database, other);
    }

    /** The URL that psql takes. */
    public String url() {
        return "postgresql://" + escape(user) + "@" + location();
    }

    /** The part of a URL after the role: {@code host:port/database}. */
    public String location() {
        return HostAndPort.fromParts(host, port) + "/" + escape(database);
    }

    static String escape(String part) {
        return ESCAPER.escape(part);
    }

    @Override
    public String toString() {
        return url();
    }
}
