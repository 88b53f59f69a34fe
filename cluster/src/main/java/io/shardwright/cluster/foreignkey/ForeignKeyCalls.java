package io.shardwright.cluster.foreignkey;

import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.core.type.TypeReference;
import io.shardwright.cluster.node.Base64Json;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.schema.TableName;
import java.util.List;
import java.util.Map;

/**
 * Takes an open transaction to {@code shardwright.serve_foreign_keys} on the nodes. Each call takes and gives a JSON object
 * in base 64. A <em>term</em> is the values by which a child refers to its parent, as texts.
 */
public interface ForeignKeyCalls {
    /** The function that a router calls on a client's connection, with a signature. */
    String SIGNED = "shardwright.call_for_foreign_keys";

    /** The function that the router's role calls. */
    String OWN = "shardwright.serve_foreign_keys";

    /** What a call does with the rows of a table. */
    enum Use {
        /** Locks those that it finds, wherever they are. */
        LOCK,
        /** Must find them all, so none may move to or from the node. */
        SEARCH,
        /** The same, and changes them, which runs their triggers. */
        CHANGE
    }

    /** A foreign key, by names that are the same on every node. */
    record KeyName(String table, String name) {}

    /** One side of a foreign key, with the table named by its root. */
    record Side(TableName table, List<String> columns) {}

    /** The kinds of work, which triggers.sql explains. */
    enum Kind {
        CHANGED,
        DELETED,
        HELD,
        NEEDED,
        ORPHANED,
        STRAY,
        UNSEEN
    }

    /** @param action as {@code pg_constraint} has it */
    record Work(KeyName key, Kind kind, char action, Side child, Side parent, List<List<String>> terms) {
        boolean acts() {
            return kind == Kind.CHANGED || kind == Kind.DELETED;
        }
    }

    /** What has been found of a foreign key within a group. */
    record Verdict(KeyName key, boolean strays) {}

    /**
     * What a node answers. Each request fills a few of the fields.
     *
     * @param more whether it has more work that is due
     * @param deferred whether it has work that is not
     */
    record Reply(
            @JsonSetter(nulls = Nulls.AS_EMPTY) List<List<String>> terms,
            @JsonSetter(nulls = Nulls.AS_EMPTY) List<List<String>> rows,
            @JsonSetter(nulls = Nulls.AS_EMPTY) List<Verdict> verdicts,
            @JsonSetter(nulls = Nulls.AS_EMPTY) List<Work> work,
            boolean more,
            boolean deferred) {
        static Reply decode(String base64) {
            return Base64Json.decode(base64, new TypeReference<>() {});
        }
    }

    Layout layout();

    /** Whether the transaction keeps one snapshot, which may miss children that were committed since. */
    boolean snapshotLasts();

    /** For a request that needs no table's rows to be whole. */
    String call(String node, String payload);

    /** For one that uses the rows of a table, of which it must see each commit whole. */
    String call(String node, String payload, Use use, TableName table);

    /** The same in a transaction of its own. */
    String aside(String node, String payload, TableName table);

    default Reply ask(String node, Map<String, ?> request) {
        return Reply.decode(call(node, Base64Json.encode(request)));
    }

    default Reply ask(String node, Map<String, ?> request, Use use, TableName table) {
        return Reply.decode(call(node, Base64Json.encode(request), use, table));
    }

    default Reply askAside(String node, Map<String, ?> request, TableName table) {
        return Reply.decode(aside(node, Base64Json.encode(request), table));
    }

    /** The nodes that may have rows of a table, other than copies. */
    default List<String> holders(TableName table) {
        return layout().shardedTables().containsKey(table) ? layout().nodes() : List.of(layout().home());
    }
}
