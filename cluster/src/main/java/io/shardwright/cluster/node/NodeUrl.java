package io.shardwright.cluster.node;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import com.google.common.net.HostAndPort;
import io.shardwright.core.error.ShardwrightException;
import java.net.URL;
import java.net.URLDecoder;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A node's URL as a user types it. No message repeats the text, which may hold a password. */
public final class NodeUrl {
    private static final String FORM = "Write it as postgresql://USER[:PASSWORD]@HOST[:PORT]/DATABASE, with any"
            + " of / ? % in the password percent-encoded.";
    private static final Pattern URL = Pattern.compile(
            "(?i:(?:jdbc:)?postgres(?:ql)?)://(?:(?<user>[^:/?]*)(?::(?<password>[^/?]*))?@)?(?<host>[^/?@,]+)"
                    + "(?:/(?<database>[^?@]*))?(?:\\?(?<query>.*))?");
    private static final int DEFAULT_PORT = 5432;

    private final NodeAddress address;
    private final Optional<String> password;

    private NodeUrl(NodeAddress address, Optional<String> password) {
        this.address = address;
        this.password = password;
    }

    public static NodeUrl parse(String text) {
        Matcher url = URL.matcher(text.strip());
        if (!url.matches()) {
            throw ShardwrightException.badInput("The node URL is not the URL of one PostgreSQL server.", FORM);
        }
        try {
            Map<String, String> parts = new HashMap<>();
            for (String name : new String[] {"user", "password", "database"}) {
                if (url.group(name) != null && !url.group(name).isEmpty()) {
                    parts.put(name, decode(url.group(name)));
                }
            }
            if (url.group("query") != null) {
                Splitter.on('&')
                        .omitEmptyStrings()
                        .withKeyValueSeparator(Splitter.on('=').limit(2))
                        .split(url.group("query"))
                        .forEach((name, value) -> addParameter(parts, name, decode(value)));
            }
            String user = parts.get("user");
            if (user == null) {
                throw ShardwrightException.badInput("The node URL does not name the router's role.", FORM);
            }
            HostAndPort server = HostAndPort.fromString(url.group("host")).withDefaultPort(DEFAULT_PORT);
            return new NodeUrl(
                    new NodeAddress(
                            server.getHost(),
                            server.getPort(),
                            parts.getOrDefault("database", user),
                            user,
                            NodeTls.of(parts)),
                    Optional.ofNullable(parts.get("password")));
        } catch (IllegalArgumentException e) {
            throw ShardwrightException.badInput("The node URL has a malformed port, parameter or % escape.", FORM);
        }
    }

    private static void addParameter(Map<String, String> parts, String name, String value) {
        if (!name.equals("user") && !name.equals("password") && !NodeTls.NAMES.contains(name)) {
            throw ShardwrightException.badInput(
                    "The node URL has a parameter other than user, password, " + String.join(", ", NodeTls.NAMES) + ".",
                    "Leave it out.");
        }
        parts.put(name, value);
    }

    private static String decode(String part) {
        return URLDecoder.decode(part.replace("+", "%2B"), UTF_8);
    }

    public NodeAddress address() {
        return address;
    }

    /** The given passwords, after this URL's own if it has one. */
    public Passwords before(Passwords others) {
        return password.map(own -> others.with(address, own)).orElse(others);
    }
}
