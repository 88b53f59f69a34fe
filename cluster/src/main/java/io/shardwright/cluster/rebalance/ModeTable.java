package io.shardwright.cluster.rebalance;

import io.shardwright.cluster.hotkey.AdaptiveSettings;
import io.shardwright.cluster.load.StoredJson;
import io.shardwright.cluster.node.NodeSession;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The home node's table of one mode. Its one row, which is there while the mode is on, has the settings and a note.
 *
 * @param subject the mode's name in a message
 */
public record ModeTable<T>(String table, String subject, Class<T> type) {
    public static final ModeTable<AutomaticSettings> AUTOMATIC =
            new ModeTable<>("shardwright.automatic", "Automatic mode", AutomaticSettings.class);
    public static final ModeTable<AdaptiveSettings> ADAPTIVE =
            new ModeTable<>("shardwright.adaptive", "Adaptive mode", AdaptiveSettings.class);

    public Optional<T> read(NodeSession home) {
        return home
                .query(
                        "SELECT format, settings FROM " + table,
                        row -> StoredJson.read(subject, row.getInt(1), row.getString(2), type))
                .stream()
                .findFirst();
    }

    public void write(NodeSession home, T settings) {
        home.execute("""
                INSERT INTO %s (format, settings) VALUES (?, ?)
                ON CONFLICT (only_row) DO UPDATE SET format = excluded.format, settings = excluded.settings, note = NULL""".formatted(table), StoredJson.FORMAT, StoredJson.write(settings));
    }

    public void remove(NodeSession home) {
        home.execute("DELETE FROM " + table);
    }

    public Optional<String> note(NodeSession home) {
        return home.texts("SELECT note FROM " + table + " WHERE note IS NOT NULL").stream()
                .findFirst();
    }

    public void setNote(NodeSession home, @Nullable String note) {
        home.execute("UPDATE " + table + " SET note = ? WHERE note IS DISTINCT FROM ?", note, note);
    }
}
