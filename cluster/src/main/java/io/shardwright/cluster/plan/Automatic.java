package io.shardwright.cluster.plan;

import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.balance.Goal;
import io.shardwright.core.balance.Rules;
import io.shardwright.core.balance.TimeWindow;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The settings of automatic mode, which is on while they are stored. The components' names are those of the JSON.
 *
 * @param window as {@link TimeWindow#parse} reads it
 * @param rate the most rows to move in a second
 */
public record Automatic(
        String by, double tolerance, long maxShardBytes, double maxShardLoad, String window, long rate) {
    public static Automatic of(Rules rules, TimeWindow window, long rate) {
        return new Automatic(
                rules.goal().name().toLowerCase(Locale.ROOT),
                rules.tolerance(),
                rules.mostBytes(),
                rules.mostLoad(),
                window.toString(),
                rate);
    }

    Rules rules() {
        return new Rules(Goal.valueOf(by.toUpperCase(Locale.ROOT)), tolerance, maxShardBytes, maxShardLoad);
    }

    static Optional<Automatic> read(NodeSession home) {
        return home
                .query(
                        "SELECT format, settings FROM shardwright.automatic",
                        row -> StoredJson.read("Automatic mode", row.getInt(1), row.getString(2), Automatic.class))
                .stream()
                .findFirst();
    }

    void write(NodeSession home) {
        home.execute("""
                INSERT INTO shardwright.automatic (format, settings) VALUES (?, ?)
                ON CONFLICT (only_row) DO UPDATE SET format = excluded.format, settings = excluded.settings, note = NULL""", StoredJson.FORMAT, StoredJson.write(this));
    }

    static void remove(NodeSession home) {
        home.execute("DELETE FROM shardwright.automatic");
    }

    static Optional<String> note(NodeSession home) {
        return home.texts("SELECT note FROM shardwright.automatic WHERE note IS NOT NULL").stream()
                .findFirst();
    }

    static void setNote(NodeSession home, @Nullable String note) {
        home.execute("UPDATE shardwright.automatic SET note = ? WHERE note IS DISTINCT FROM ?", note, note);
    }
}
