package io.shardwright.cluster.plan;

import io.shardwright.cluster.node.NodeSession;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The settings of adaptive mode, which is on while they are stored. The components' names are those of the JSON.
 *
 * @param remedies the labels of those that it may use
 * @param above the statements a second at which a key gets a remedy
 * @param cool for how many seconds a key must have had less than half of that to lose its remedy
 * @param staleness of the caches that it makes, in seconds
 * @param rate the most rows to move in a second
 */
public record Adaptive(List<String> remedies, int above, int cool, int staleness, long rate) {
    public boolean allows(HotKey.Remedy remedy) {
        return remedies.contains(remedy.label());
    }

    static Optional<Adaptive> read(NodeSession home) {
        return home
                .query(
                        "SELECT format, settings FROM shardwright.adaptive",
                        row -> StoredJson.read("Adaptive mode", row.getInt(1), row.getString(2), Adaptive.class))
                .stream()
                .findFirst();
    }

    void write(NodeSession home) {
        home.execute("""
                INSERT INTO shardwright.adaptive (format, settings) VALUES (?, ?)
                ON CONFLICT (only_row) DO UPDATE SET format = excluded.format, settings = excluded.settings, note = NULL""", StoredJson.FORMAT, StoredJson.write(this));
    }

    static void remove(NodeSession home) {
        home.execute("DELETE FROM shardwright.adaptive");
    }

    static Optional<String> note(NodeSession home) {
        return home.texts("SELECT note FROM shardwright.adaptive WHERE note IS NOT NULL").stream()
                .findFirst();
    }

    static void setNote(NodeSession home, @Nullable String note) {
        home.execute("UPDATE shardwright.adaptive SET note = ?", note);
    }
}
