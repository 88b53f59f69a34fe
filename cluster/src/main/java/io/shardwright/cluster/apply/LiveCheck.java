package io.shardwright.cluster.apply;

import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.metadata.SchemaFacts;
import io.shardwright.cluster.metadata.StrayRows;
import io.shardwright.cluster.move.Publications;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.owner.AlwaysEnabledCode;
import io.shardwright.cluster.owner.AsOwner;
import io.shardwright.cluster.owner.GeneratedValues;
import io.shardwright.cluster.tenant.TenantRoles;
import io.shardwright.core.design.GroupDesign;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.design.Obstacle;
import io.shardwright.sql.effects.ForeignKeyReach;
import io.shardwright.sql.effects.ForeignKeyReach.Reference;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Finds the obstacles to a request that only the nodes can tell: rights, what would upset a move, and the data. */
final class LiveCheck {
    /** Defines {@code tree}: the table in the first parameter, and its partitions. */
    private static final String TREE = """
            WITH tree AS (SELECT c.* FROM (SELECT ?::oid) t (root), pg_class c
                          WHERE c.oid IN (SELECT root UNION SELECT relid FROM pg_partition_tree(root)))
            """;

    private final Maintenance maintenance;
    private final ClusterSchema current;
    private final DesignChange request;
    private final List<Obstacle> obstacles = new ArrayList<>();
    private final Set<TableName> unreadable = new HashSet<>();

    private LiveCheck(Maintenance maintenance, ClusterSchema current, DesignChange request) {
        this.maintenance = maintenance;
        this.current = current;
        this.request = request;
    }

    static List<Obstacle> run(Maintenance maintenance, ClusterSchema current, DesignChange request) {
        LiveCheck check = new LiveCheck(maintenance, current, request);
        List<TableName> names = new ArrayList<>(request.design().reference());
        request.design().groups().forEach(group -> names.addAll(group.members()));
        List<Table> tables = names.stream()
                .flatMap(name -> current.schema().table(name).stream())
                .filter(Table::isTable)
                .toList();
        SchemaFacts homeFacts = SchemaFacts.of(maintenance.home());
        for (NodeSession node : maintenance.nodes()) {
            check.checkNode(node, homeFacts, tables);
        }
        check.checkNeighbours(names);
        for (GroupDesign group : request.design().groups()) {
            check.obstacles.addAll(TenantRoles.obstaclesToSharding(
                    maintenance.home(),
                    group.name(),
                    tables.stream()
                            .map(Table::name)
                            .filter(name -> group.members().contains(name) && !check.unreadable.contains(name))
                            .toList()));
        }
        return check.obstacles;
    }

    /** An unsharded table gets triggers if a foreign key between it and a placed table can reach across nodes. */
    private void checkNeighbours(List<TableName> placed) {
        Set<TableName> neighbours = new LinkedHashSet<>();
        for (Reference key : ForeignKeyReach.all(current.schema(), current.layout(maintenance.state()))) {
            if (placed.contains(key.child()) != placed.contains(key.parent())
                    && !request.design().reference().contains(key.parent())) {
                neighbours.add(placed.contains(key.child()) ? key.parent() : key.child());
            }
        }
        NodeSession home = maintenance.home();
        neighbours.forEach(name -> checkRights(home, current.table(name), oid(home, name)));
    }

    private static long oid(NodeSession node, TableName table) {
        return node.number(
                "SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = ? AND relname = ?",
                table.schema(),
                table.name());
    }

    private void checkNode(NodeSession node, SchemaFacts homeFacts, List<Table> tables) {
        SchemaFacts facts = isHome(node) ? homeFacts : SchemaFacts.of(node);
        for (Table table : tables) {
            List<String> differences = facts.differencesFrom(homeFacts, table.name());
            if (!differences.isEmpty()) {
                obstacles.add(new Obstacle(
                        table.name() + " on " + node.name() + " is not as on the home node: "
                                + SchemaFacts.summarize(differences),
                        "Make it the same there. DDL that goes through a router reaches every node."));
                unreadable.add(table.name());
                continue;
            }
            long oid = oid(node, table.name());
            obstacles.addAll(AlwaysEnabledCode.on(node, oid));
            if (!checkRights(node, table, oid)) {
                unreadable.add(table.name());
            } else if (request.adds(table.name())) {
                checkRows(node, table, oid);
                if (isHome(node) && maintenance.nodes().size() > 1) {
                    checkMovable(node, table.name());
                }
            }
        }
    }

    /** What would stop a new table's rows from being spread or copied. */
    private void checkMovable(NodeSession home, TableName table) {
        boolean sharded = !request.design().reference().contains(table);
        obstacles.addAll(GeneratedValues.obstacles(home, table, "true"));
        maintenance.nodes().stream()
                .filter(node -> sharded || !isHome(node))
                .forEach(node -> obstacles.addAll(Publications.obstacles(home, node, List.of(table))));
    }

    private boolean checkRights(NodeSession node, Table table, long oid) {
        int before = obstacles.size();
        String role = node.text("SELECT quote_ident(current_user)");
        obstacles.addAll(node.query(
                TREE + """
                SELECT DISTINCT quote_ident(rolname), rolsuper FROM tree JOIN pg_roles r ON r.oid = relowner
                WHERE NOT pg_has_role(relowner, 'USAGE')""",
                row -> new Obstacle(
                        "The router's role lacks the rights of " + row.getString(1) + ", which owns " + table.name()
                                + ".",
                        "On every node: "
                                + (row.getBoolean(2)
                                        ? "ALTER TABLE " + table.name()
                                                + " OWNER TO a role that is no superuser, and GRANT that to " + role
                                                + "."
                                        : "GRANT " + row.getString(1) + " TO " + role + ";")),
                oid));
        if (obstacles.size() > before) {
            return false;
        }
        boolean sharded = request.design().groups().stream()
                .anyMatch(group -> group.members().contains(table.name()));
        obstacles.addAll(node.query(
                TREE + """
                SELECT DISTINCT relnamespace::regnamespace FROM tree
                WHERE NOT has_schema_privilege(relnamespace, 'USAGE') OR ? AND NOT has_schema_privilege(relnamespace, 'CREATE')""",
                row -> new Obstacle(
                        "The router's role cannot use schema " + row.getString(1)
                                + ", or make the index for a move in it.",
                        "On every node: GRANT USAGE, CREATE ON SCHEMA " + row.getString(1) + " TO " + role + ";"),
                oid,
                sharded));
        if (node.test("SELECT row_security_active(?::oid)", oid)) {
            obstacles.add(new Obstacle(
                    table.name() + " forces row security, which would hide rows from a move.",
                    "On every node: ALTER ROLE " + role + " BYPASSRLS;"));
        }
        return obstacles.size() == before;
    }

    private void checkRows(NodeSession node, Table table, long oid) {
        if (isHome(node)) {
            checkUnvalidatedConstraints(node, oid);
        } else if (StrayRows.hasRows(node, table.name())) {
            obstacles.add(new Obstacle(
                    table.name() + " has rows on " + node.name() + ", where no router looks for an unsharded table's.",
                    "Delete them there, after inserting through a router any that you need."));
        }
    }

    /** Another node would not take an old row that breaks a constraint added as NOT VALID. */
    private void checkUnvalidatedConstraints(NodeSession home, long oid) {
        for (String[] check : home.query(
                TREE + """
                SELECT conrelid::regclass, quote_ident(conname), pg_get_expr(conbin, conrelid)
                FROM tree JOIN pg_constraint ON conrelid = tree.oid WHERE contype = 'c' AND NOT convalidated AND conislocal""", row -> new String[] {row.getString(1), row.getString(2), row.getString(3)}, oid)) {
            long broken = home.number(AsOwner.count(check[0], "NOT (" + check[2] + ")"));
            if (broken > 0) {
                obstacles.add(new Obstacle(
                        "Constraint %s on %s is NOT VALID and fails for %s, which another node would not take."
                                .formatted(check[1], check[0], rows(broken)),
                        "Mend those rows, or drop the constraint and add it again afterwards."));
            }
        }
    }

    private boolean isHome(NodeSession node) {
        return node.node().equals(maintenance.state().home());
    }

    private static String rows(long count) {
        return count == 1 ? "1 row" : count + " rows";
    }
}
