package io.shardwright.cluster.feed;

import io.shardwright.cluster.metadata.Scripts;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.TextStatements;
import io.shardwright.core.key.KeyField;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.TokenRange;
import io.shardwright.core.map.TokenSql;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Quoting;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Installs what a node enforces by itself: rows stay on their owner, reference copies change only through the feed, and
 * sequences give no value twice.
 *
 * <p>Every method runs as the router's role, works within the open transaction, and can be repeated. The
 * view {@code shardwright.member} lists the sharded and reference tables from their triggers, so it follows renames and
 * drops.
 */
public final class NodeRules {
    /**
     * Brings a node's triggers, stand-ins and sequences up to date with its schema. Any role may run it. Run it on every node
     * after DDL or {@code TRUNCATE … RESTART IDENTITY}, in the same transaction.
     */
    public static final String REFRESH = "SELECT shardwright.refresh()";

    private NodeRules() {}

    /**
     * Defines schema {@code shardwright} in a database that is to enforce the rules without being a cluster's node.
     *
     * @param nodeNumber 0 for the home node
     */
    public static void install(Connection connection, int nodeNumber) throws SQLException {
        Scripts.define(connection);
        TextStatements.rows(connection, "SELECT shardwright.set_node_number(?)", nodeNumber);
    }

    /** Makes a table a member of a group, and has the node accept only the rows that the group's map gives it. */
    static void shard(Connection connection, TableName table, List<String> keyColumns, Group group, String node)
            throws SQLException {
        own(connection, group, node);
        enlist(connection, table, keyColumns, group.name());
    }

    /** Makes a table a member of a group, of which the node has been told what it owns. */
    static void enlist(Connection connection, TableName table, List<String> keyColumns, String group)
            throws SQLException {
        TextStatements.rows(
                connection,
                "SELECT shardwright.shard(?::regclass, ?, ?::text[])",
                table.sql(),
                group,
                keyColumns.toArray(String[]::new));
    }

    /** Changes which rows the node accepts in all tables of a group. It locks none of them. */
    public static void own(Connection connection, Group group, String node) throws SQLException {
        TextStatements.execute(connection, ownSql(group, group.map().rangesOf(node)));
    }

    /**
     * The statement by which a node comes to accept just these tokens of a group. A group with salt has two tests, as
     * some of its tables may lack the salt.
     */
    public static String ownSql(Group group, List<TokenRange> ranges) {
        String byKey = ownCall(
                group,
                group.fields(),
                parameters(group.fields()).withNulls(group.saltFields()).withinAny(ranges));
        return "SELECT " + byKey
                + (group.saltFields().isEmpty()
                        ? ""
                        : ", "
                                + ownCall(
                                        group,
                                        group.tokenFields(),
                                        parameters(group.tokenFields()).withinAny(ranges)));
    }

    private static TokenSql parameters(List<KeyField> fields) {
        return new TokenSql(
                fields,
                IntStream.rangeClosed(1, fields.size())
                        .mapToObj(number -> "$" + number)
                        .toList());
    }

    private static String ownCall(Group group, List<KeyField> fields, String predicate) {
        List<String> types = fields.stream()
                .map(field -> Quoting.literal(field.type().widest().sqlName()))
                .toList();
        return "shardwright.own(%s, ARRAY[%s], %s)"
                .formatted(Quoting.literal(group.name()), String.join(", ", types), Quoting.literal(predicate));
    }

    /** While a node awaits its copies of the reference tables, it ignores changes to them. */
    public static void awaitCopies(NodeSession node, boolean awaits) {
        node.execute("UPDATE shardwright.feed_setting SET awaits_copies = ? WHERE awaits_copies <> ?", awaits, awaits);
    }

    /** Says whether the node is all of its cluster. Its stored code then stays as it was written. */
    public static void setOnlyNode(NodeSession node, boolean only) {
        node.execute("SELECT shardwright.set_only_node(?)", only);
    }

    /** Makes a table a reference table: the original on the home node, a copy on any other. */
    public static void reference(Connection connection, TableName table) throws SQLException {
        TextStatements.rows(connection, "SELECT shardwright.replicate(?::regclass)", table.sql());
    }

    /** Makes a table an unsharded one again. */
    public static void release(Connection connection, TableName table) throws SQLException {
        TextStatements.rows(connection, "SELECT shardwright.release(?::regclass)", table.sql());
    }

    /** As {@link #REFRESH}, for a node that may have enlisted only some of a group's tables. */
    public static void refresh(NodeSession node) {
        node.execute("SELECT shardwright.refresh_rules()");
    }
}
