package io.shardwright.core.design;

import io.shardwright.core.error.ShardwrightException;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.Optional;

/** Where a Redis server is. It holds no password, so it may be stored and shown. */
public record RedisUrl(boolean tls, Optional<String> user, String host, int port, int database) {
    public static final String VARIABLES = "SHARDWRIGHT_REDIS";
    public static final String PASSWORD_VARIABLE = VARIABLES + "_PASSWORD";

    private static final int USUAL_PORT = 6379;

    /** Its errors do not repeat the text, which may hold a password. */
    public static RedisUrl parse(String text) {
        URI uri;
        try {
            uri = new URI(text);
        } catch (URISyntaxException e) {
            throw malformed();
        }
        Optional<String> user = Optional.ofNullable(uri.getRawUserInfo());
        if (user.filter(name -> name.contains(":")).isPresent()) {
            throw ShardwrightException.badInput(
                    "The Redis URL holds a password, which would be stored with it.",
                    "Leave it out, and set " + PASSWORD_VARIABLE + " for every router and command.");
        }
        boolean tls = "rediss".equals(uri.getScheme());
        if (!(tls || "redis".equals(uri.getScheme()))
                || uri.getHost() == null
                || uri.getPort() == 0
                || uri.getPort() > 65_535
                || !user.orElse("default").matches("[\\w.-]+")
                || !uri.getRawPath().matches("/?|/\\d{1,4}")
                || uri.getRawQuery() != null
                || uri.getRawFragment() != null) {
            throw malformed();
        }
        return new RedisUrl(
                tls,
                user,
                uri.getHost(),
                uri.getPort() < 0 ? USUAL_PORT : uri.getPort(),
                uri.getPath().length() > 1 ? Integer.parseInt(uri.getPath().substring(1)) : 0);
    }

    private static ShardwrightException malformed() {
        return ShardwrightException.badInput(
                "The Redis URL cannot be read.",
                "Write it as redis://[USER@]HOST[:PORT][/DATABASE], or rediss:// for TLS, with any password in "
                        + PASSWORD_VARIABLE + ".");
    }

    @Override
    public String toString() {
        return (tls ? "rediss://" : "redis://") + user.map(name -> name + "@").orElse("") + host + ":" + port
                + (database == 0 ? "" : "/" + database);
    }
}
