package io.shardwright.cluster.feed;

import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.metadata.OwnershipList;
import io.shardwright.cluster.metadata.PlacedTables;
import io.shardwright.cluster.metadata.PlacedTables.Placed;
import io.shardwright.cluster.node.LockWaits;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Link;
import io.shardwright.core.map.TokenRange;
import io.shardwright.core.schema.TableName;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Has a node enforce the layout on whoever writes to it. */
public final class WriteGuards {
    /**
     * Some tables, and those at the other end of their foreign keys, whose triggers depend on where the first are placed.
     * Parents come first, as they do in most transactions. There are none if no such key exists.
     */
    private static final String RELATED = """
            WITH named AS (SELECT to_regclass(name)::oid AS relation FROM unnest(?::text[]) name),
            key AS (
                SELECT coalesce(pg_partition_root(conrelid), conrelid)::oid AS child,
                       coalesce(pg_partition_root(confrelid), confrelid)::oid AS parent
                FROM pg_constraint WHERE contype = 'f'),
            touched AS (
                SELECT * FROM key WHERE (child IN (TABLE named) OR parent IN (TABLE named)) AND child <> parent
                  AND parent NOT IN (SELECT relation FROM shardwright.member WHERE group_name IS NULL))
            SELECT nspname, relname
            FROM (SELECT parent, -1 FROM touched UNION ALL SELECT child, 1 FROM touched) ends (relation, side)
            JOIN pg_class c ON c.oid = relation JOIN pg_namespace n ON n.oid = relnamespace
            WHERE relation IN (SELECT relation FROM shardwright.user_relation)
            GROUP BY nspname, relname ORDER BY min(side) + max(side), 1, 2""";

    /** Well below {@code deadlock_timeout}, so that the command gives way before a client is taken for deadlocked. */
    private static final int LONGEST_WAIT_WHILE_HOLDING_MILLIS = 300;

    private WriteGuards() {}

    /**
     * Runs a transaction that changes how some tables are placed. It first locks all whose triggers may change, and starts
     * with another of them at each attempt, since it cannot know the order in which clients use them.
     */
    public static void withRelatedTables(NodeSession node, List<TableName> tables, Progress progress, Runnable work) {
        Object names = tables.stream().map(TableName::sql).toArray(String[]::new);
        List<TableName> related =
                new ArrayList<>(node.query(RELATED, row -> new TableName(row.getString(1), row.getString(2)), names));
        Collections.rotate(related, 1);
        LockWaits.withTables(
                node, Stream.concat(tables.stream(), related.stream()).toList(), progress, () -> {
                    Collections.rotate(related, -1);
                    for (TableName table : related) {
                        node.execute("LOCK TABLE " + table.sql());
                        node.execute(
                                "SELECT set_config(name, least(setting::integer, ?)::text, true) FROM pg_settings WHERE name = 'lock_timeout'",
                                LONGEST_WAIT_WHILE_HOLDING_MILLIS);
                    }
                    work.run();
                });
    }

    /** Removes what groups whose tables have all been dropped left behind, as a new group may take such a name. */
    public static void forgetGroupsExcept(NodeSession node, Set<String> kept) {
        Object names = kept.toArray(String[]::new);
        node.execute("DELETE FROM shardwright.owned_shard WHERE group_name <> ALL (?)", names);
        node.execute("DELETE FROM shardwright.target_shard WHERE group_name <> ALL (?)", names);
        node.texts("""
                        SELECT oid::regprocedure FROM pg_proc
                        WHERE pronamespace = 'shardwright'::regnamespace AND starts_with(proname, 'owns_')
                            AND 'shardwright.' || proname NOT IN (SELECT shardwright.ownership_test(unnest(?::text[])))""", names).forEach(test -> node.execute("DROP FUNCTION " + test + " CASCADE"));
    }

    /** Gives the node the {@link NodeRules} of the sharded tables that lack them or have another group or salt. Writers hardly wait. */
    public static void install(NodeSession node, ClusterState state, List<Placed> tables, Progress progress) {
        for (Group group : state.groups().values()) {
            // A table's rules are derived from its ancestors'.
            List<Placed> outdated = tables.stream()
                    .filter(placed -> placed.isIn(group.name())
                            && !placed.isIndex()
                            && !isEnlisted(node, group, placed, placed.tokenColumns()))
                    .sorted(PlacedTables.parentsFirst(tables))
                    .toList();
            // The test for an earlier salt would make calls ambiguous, and can go only when no trigger uses it.
            for (Placed placed : outdated) {
                if (isMember(node, placed.table()) && !isEnlisted(node, group, placed, placed.keyColumns())) {
                    enlist(node, group, placed, placed.keyColumns(), progress);
                }
            }
            node.texts(
                            """
                            SELECT oid::regprocedure FROM pg_proc
                            WHERE pronamespace = 'shardwright'::regnamespace AND 'shardwright.' || proname = shardwright.ownership_test(?)
                              AND pronargs > ? AND array_to_string(proargtypes, ' ') <> ?
                              AND NOT EXISTS (SELECT FROM pg_depend WHERE refclassid = 'pg_proc'::regclass AND refobjid = pg_proc.oid)""",
                            group.name(),
                            group.fields().size(),
                            group.tokenFields().stream()
                                    .map(field ->
                                            String.valueOf(field.type().widest().oid()))
                                    .collect(Collectors.joining(" ")))
                    .forEach(test -> node.execute("DROP FUNCTION " + test));
            outdated.forEach(placed -> enlist(node, group, placed, placed.tokenColumns(), progress));
        }
    }

    private static void enlist(NodeSession node, Group group, Placed placed, List<String> columns, Progress progress) {
        TableName table = placed.table();
        List<TokenRange> owned = OwnershipList.ranges(new OwnershipList(node, group.name()).read());
        List<TableName> changing = Stream.concat(placed.parent().map(Link::parent).stream(), Stream.of(table))
                .toList();
        withRelatedTables(node, changing, progress, () -> {
            node.execute(NodeRules.ownSql(group, owned));
            enlist(node, placed, columns);
        });
    }

    /** Within the open transaction, on a node that has been told what it owns of the table's group. */
    public static void enlist(NodeSession node, Placed placed, List<String> columns) {
        placed.parent().ifPresent(link -> PlacedTables.setParent(node, link));
        node.run(connection -> NodeRules.enlist(
                connection, placed.table(), columns, placed.group().orElseThrow()));
    }

    private static boolean isEnlisted(NodeSession node, Group group, Placed placed, List<String> columns) {
        return node.test("""
                SELECT EXISTS (SELECT FROM shardwright.member WHERE relation = to_regclass(?) AND group_name = ?
                               AND key_columns = ?::text[] AND (key_columns <> '{}' OR parent IS NOT NULL))""", placed.table().sql(), group.name(), columns.toArray(String[]::new));
    }

    public static boolean isMember(NodeSession node, TableName table) {
        return node.test("SELECT to_regclass(?) IN (SELECT relation FROM shardwright.member)", table.sql());
    }
}
