package io.shardwright.cluster.hotkey;

import io.shardwright.cluster.hotkey.HotKey.Remedy;
import io.shardwright.cluster.load.KeyMeter;
import io.shardwright.cluster.load.StoredJson;
import io.shardwright.cluster.node.FormatVersions;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.Token;
import io.shardwright.core.layout.Group;
import java.util.List;
import java.util.Locale;

/**
 * A key that adaptive mode has salted or isolated. It is stored, so that any later coordinator undoes it, and undoes
 * nothing that an operator has ordered.
 *
 * @param fields as {@link KeyMeter#fields} gives them
 * @param plan the latest for it
 * @param undoing whether that plan undoes the remedy
 */
record AdaptiveMove(String group, String fields, List<KeyValue> key, Remedy remedy, long plan, boolean undoing) {
    static List<AdaptiveMove> read(NodeSession home) {
        return home.query("SELECT * FROM shardwright.hot_remedy ORDER BY plan", row -> {
            FormatVersions.require("A remedy of adaptive mode", row.getInt("format"), StoredJson.FORMAT);
            return new AdaptiveMove(
                    row.getString("group_name"),
                    row.getString("fields"),
                    Token.decode(row.getString("key")).values(),
                    Remedy.valueOf(row.getString("remedy").toUpperCase(Locale.ROOT)),
                    row.getLong("plan"),
                    row.getBoolean("undoing"));
        });
    }

    boolean isIn(Group other) {
        return group.equals(other.name()) && fields.equals(KeyMeter.fields(other));
    }

    /** Whether one of the two keys begins with the other. */
    boolean overlaps(HotKey hot) {
        Token own = Token.of(key);
        Token other = Token.of(hot.load().key());
        return isIn(hot.group()) && (own.startsWith(other) || other.startsWith(own));
    }

    AdaptiveMove withPlan(long other, boolean undoes) {
        return new AdaptiveMove(group, fields, key, remedy, other, undoes);
    }

    void write(NodeSession home) {
        home.transaction(() -> {
            remove(home);
            home.execute(
                    "INSERT INTO shardwright.hot_remedy VALUES (?, ?, ?, ?, ?, ?, ?)",
                    plan,
                    StoredJson.FORMAT,
                    group,
                    fields,
                    Token.of(key).encode(),
                    remedy.label(),
                    undoing);
        });
    }

    void remove(NodeSession home) {
        home.execute(
                "DELETE FROM shardwright.hot_remedy WHERE group_name = ? AND key = ?",
                group,
                Token.of(key).encode());
    }
}
