package io.shardwright.advisor.source;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.net.URL;
import java.net.URLDecoder;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.Optional;
import java.util.Properties;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Connects by a URL as psql or JDBC takes it. The password may also come from PGPASSWORD or ~/.pgpass. */
public final class PostgresLogin {
    private static final Pattern URL = Pattern.compile(
            "(?i)(?:jdbc:)?postgres(?:ql)?://(?:(?<user>[^:/?]*)(?::(?<password>.*))?@)?(?<hosts>[\\w.,:\\[\\]-]*+)"
                    + "(?:/(?<database>[^?/@]*))?(?:\\?(?<settings>.*))?");
    private static final String SPELLING =
            "Write postgresql://USER@HOST:PORT/DATABASE, and set PGPASSWORD or use ~/.pgpass.";

    private final String address;
    private final Properties settings = new Properties();

    public PostgresLogin(String url) {
        Matcher parts = URL.matcher(url);
        if (!parts.matches()) {
            throw ShardwrightException.badInput("cannot read the PostgreSQL URL", SPELLING);
        }
        settings.setProperty("ApplicationName", Sources.APPLICATION);
        Optional.ofNullable(System.getenv("PGUSER")).ifPresent(user -> settings.setProperty("user", user));
        Optional.ofNullable(System.getenv("PGPASSWORD"))
                .ifPresent(password -> settings.setProperty("password", password));
        group(parts, "user").ifPresent(user -> settings.setProperty("user", decode(user)));
        group(parts, "password").ifPresent(password -> settings.setProperty("password", decode(password)));
        for (String setting : group(parts, "settings").orElse("").split("&")) {
            String[] pair = setting.split("=", 2);
            if (pair.length == 2) {
                settings.setProperty(pair[0], decode(pair[1]));
            }
        }
        address = "postgresql://" + group(parts, "hosts").orElse("localhost") + "/"
                + group(parts, "database").orElse("");
    }

    private static Optional<String> group(Matcher parts, String name) {
        return Optional.ofNullable(parts.group(name)).filter(text -> !text.isEmpty());
    }

    private static String decode(String text) {
        try {
            return URLDecoder.decode(text.replace("+", "%2B"), UTF_8);
        } catch (IllegalArgumentException malformed) {
            throw ShardwrightException.badInput("the PostgreSQL URL has a % that starts no escape", "Write it as %25.");
        }
    }

    /** The URL without its credentials. */
    String address() {
        return address;
    }

    public Connection connect() {
        try {
            return DriverManager.getConnection("jdbc:" + address, settings);
        } catch (SQLException failure) {
            throw new ShardwrightException(
                    SqlState.CONNECTION_FAILURE,
                    "cannot connect to " + address + ": " + failure.getMessage(),
                    SPELLING,
                    failure);
        }
    }
}
