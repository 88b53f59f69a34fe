package io.shardwright.cluster.rebalance;

import io.shardwright.cluster.load.StoredJson;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.text.Json;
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

    public Optional<T> read(NodeSession home) {
        return home.find(
                "SELECT format, settings FROM " + table,
                row -> StoredJson.read(subject, row.getInt(1), row.getString(2), type));
    }

    public void write(NodeSession home, T settings) {
        home.execute("""
                INSERT INTO %s (format, settings) VALUES (?, ?)
                ON CONFLICT (only_row) DO UPDATE SET format = excluded.format, settings = excluded.settings, note = NULL""".formatted(table), StoredJson.FORMAT, Json.write(settings));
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
