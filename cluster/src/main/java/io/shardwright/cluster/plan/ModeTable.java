package io.shardwright.cluster.plan;

import io.shardwright.cluster.node.NodeSession;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The home node's table of one mode. Its one row, which is there while the mode is on, has the settings and a note.
 *
 * @param subject the mode's name in a message
 */
record ModeTable<T>(String table, String subject, Class<T> type) {
    static final ModeTable<Automatic> AUTOMATIC =
            new ModeTable<>("shardwright.automatic", "Automatic mode", Automatic.class);
    static final ModeTable<Adaptive> ADAPTIVE =
            new ModeTable<>("shardwright.adaptive", "Adaptive mode", Adaptive.class);

    Optional<T> read(NodeSession home) {
        return home
                .query(
                        "SELECT format, settings FROM " + table,
                        row -> StoredJson.read(subject, row.getInt(1), row.getString(2), type))
                .stream()
                .findFirst();
    }

    void write(NodeSession home, T settings) {
        home.execute("""
                INSERT INTO %s (format, settings) VALUES (?, ?)
                ON CONFLICT (only_row) DO UPDATE SET format = excluded.format, settings = excluded.settings, note = NULL""".formatted(table), StoredJson.FORMAT, StoredJson.write(settings));
    }

    void remove(NodeSession home) {
        home.execute("DELETE FROM " + table);
    }

    Optional<String> note(NodeSession home) {
        return home.texts("SELECT note FROM " + table + " WHERE note IS NOT NULL").stream()
                .findFirst();
    }

    void setNote(NodeSession home, @Nullable String note) {
        home.execute("UPDATE " + table + " SET note = ? WHERE note IS DISTINCT FROM ?", note, note);
    }
}
