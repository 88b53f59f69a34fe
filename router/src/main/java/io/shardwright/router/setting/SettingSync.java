package io.shardwright.router.setting;

import io.shardwright.router.backend.BackendState;
import io.shardwright.router.backend.Borrower;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.wire.Value;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Gives node connections a client's {@link Settings}, and decides which connections the client may have.
 *
 * <p>A custom setting that has once been set stays defined in its PostgreSQL session, and reads as an empty string in
 * place of NULL. So a client gets only connections whose custom settings it has all defined itself.
 */
public final class SettingSync implements Borrower {
    /**
     * An extension's setting that has been reset reads as an empty string where the extension is not loaded. Where it is,
     * that is no valid value, and the setting keeps its default.
     */
    private static final String CLEAR = """
            SELECT CASE WHEN pg_catalog.set_config($1, NULL, $2) OPERATOR(pg_catalog.=) '' THEN NULL
                        WHEN 'NO_SHOW_ALL' OPERATOR(pg_catalog.=) ANY (pg_catalog.pg_settings_get_flags($1))
                        THEN pg_catalog.set_config($1, '', $2) END""";

    private final Settings settings;
    private final Set<String> defined = new HashSet<>();
    private Collection<String> aboutToDefine = List.of();
    private Object reservation = new Object();

    SettingSync(Settings settings) {
        this.settings = settings;
    }

    @Override
    public boolean accepts(BackendState state) {
        return state.suits(reservation, defined, aboutToDefine);
    }

    /** Gives up the connections that were reserved so far. */
    void dropReservations() {
        reservation = new Object();
    }

    /** Lets the client's next statement, which sets these names and reads none, use a connection that has them. */
    public void aboutToDefine(Collection<String> names) {
        aboutToDefine = names;
    }

    /** Keeps a connection from all other clients, as it may get state that nothing resets. */
    public void reserve(NodeConnection connection) {
        connection.state().reserve(reservation);
    }

    /** Notes that a connection of this client has values for these names. */
    void defined(NodeConnection connection, Collection<String> names) {
        BackendState state = connection.state();
        for (String name : names) {
            if (Settings.isCustom(name)) {
                defined.add(name);
                state.define(name);
            }
        }
    }

    /** Gives a connection that is in no transaction exactly the committed values, and says whether it had others. */
    public boolean conform(NodeConnection connection) {
        BackendState state = connection.state();
        Map<String, String> committed = settings.committed();
        if (state.hasSettings(committed, defined)) {
            return false;
        }
        state.forgetSettings();
        connection.prefix("SET SESSION AUTHORIZATION DEFAULT");
        connection.prefix("RESET ROLE");
        if (!state.hasUnlistedSettings()) {
            connection.prefix("RESET ALL");
        }
        for (String name : defined) {
            if (state.define(name) && !committed.containsKey(name)) {
                define(connection, name);
            }
        }
        committed.forEach((name, value) -> assign(connection, name, value, false));
        connection.sync();
        connection.finish();
        state.learnSettings(committed);
        return true;
    }

    /** Makes a custom setting read as an empty string if it reads as NULL, with the next request. */
    private static void define(NodeConnection connection, String name) {
        connection.prefix(
                "SELECT pg_catalog.set_config($1, NULL, true) WHERE pg_catalog.current_setting($1, true) IS NULL",
                Value.text(name));
    }

    /**
     * Gives a connection the current values until its transaction ends, with its next request.
     *
     * @param held the values that it has; null if they are not known
     */
    public void copyTo(NodeConnection connection, @Nullable Map<String, String> held) {
        Map<String, String> known = new HashMap<>(held == null ? Map.of() : held);
        settings.current().forEach((name, value) -> {
            if (!value.equals(known.get(name)) && (held != null || settings.changedInTransaction(name))) {
                assign(connection, name, value, true);
                defined(connection, List.of(name));
            }
        });
    }

    /** Makes a transaction's role the one that its connection will have afterwards, with the next request. */
    public void restoreRole(NodeConnection connection) {
        for (String name : List.of(Settings.AUTHORIZATION, Settings.ROLE)) {
            if (settings.changedInTransaction(name)) {
                assign(connection, name, settings.committed().get(name), true);
            }
        }
    }

    /** @param value null for the value at login */
    static void assign(NodeConnection connection, String name, @Nullable String value, boolean local) {
        if ("".equals(value) && Settings.isCustom(name)) {
            connection.prefix(CLEAR, Value.text(name), Value.text(String.valueOf(local)));
        } else {
            connection.prefix(
                    "SELECT pg_catalog.set_config($1, $2, " + local + ")", Value.text(name), Value.text(value));
        }
    }
}
