package io.shardwright.cluster.node;

import com.google.common.net.HostAndPort;
import com.google.common.net.PercentEscaper;
import java.util.StringJoiner;

/** Where a node's database listens, and the router's role there. It holds no password, so it may be stored and shown. */
public record NodeAddress(String host, int port, String database, String user, NodeTls tls) {
    private static final PercentEscaper ESCAPER = new PercentEscaper("-._~", false);
    private static final PercentEscaper PATH_ESCAPER = new PercentEscaper("-._~/", false);

    public NodeAddress(String host, int port, String database, String user) {
        this(host, port, database, user, NodeTls.IF_OFFERED);
    }

    public NodeAddress withUser(String other) {
        return new NodeAddress(host, port, database, other, tls);
    }

    /** The URL that psql takes. */
    public String url() {
        return "postgresql://" + escape(user) + "@" + location() + query();
    }

    String query() {
        StringJoiner query = new StringJoiner("&", "?", "").setEmptyValue("");
        tls.parameters().forEach((name, value) -> query.add(name + "=" + PATH_ESCAPER.escape(value)));
        return query.toString();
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
