package io.shardwright.cluster.node;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.util.Optional;
import java.util.function.Function;
import org.postgresql.jdbcurlresolver.PgPassParser;

/** Finds the password of a role on a node. The catalog never holds one. */
public record Passwords(Function<NodeAddress, Optional<String>> lookup) {
    private static final String VARIABLE = "PGPASSWORD";

    /** As psql does: {@code PGPASSWORD}, else the file named by {@code PGPASSFILE}, else {@code ~/.pgpass}. */
    public static Passwords fromEnvironment() {
        return new Passwords(address -> Optional.ofNullable(System.getenv(VARIABLE))
                .filter(password -> !password.isEmpty())
                .or(() -> Optional.ofNullable(PgPassParser.getPassword(
                        address.host(), String.valueOf(address.port()), address.database(), address.user()))));
    }

    /** The same password on every node. */
    public static Passwords always(String password) {
        return new Passwords(address -> Optional.of(password));
    }

    /** Nodes mostly share the role's password, so one given for a single node also stands in where none is found. */
    Passwords with(NodeAddress known, String password) {
        return new Passwords(address -> address.equals(known)
                ? Optional.of(password)
                : lookup.apply(address)
                        .or(() -> Optional.of(password)
                                .filter(unused -> address.user().equals(known.user()))));
    }

    public NodeLogin login(NodeAddress address) {
        String password = lookup.apply(address)
                .orElseThrow(() -> new ShardwrightException(
                        SqlState.INVALID_PASSWORD,
                        "No password is known for " + address + ". The catalog stores none.",
                        "Set %s, or add the line %s:%d:%s:%s:PASSWORD to ~/.pgpass or to the file that PGPASSFILE names."
                                .formatted(
                                        VARIABLE, address.host(), address.port(), address.database(), address.user())));
        return new NodeLogin(address, password);
    }
}
