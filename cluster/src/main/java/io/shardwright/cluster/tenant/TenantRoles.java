package io.shardwright.cluster.tenant;

import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.node.LockWaits;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.cluster.topology.NodesTransaction;
import io.shardwright.cluster.topology.RouterBarrier;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.layout.Tenant;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.design.Obstacle;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/** Binds roles to tenants. The nodes enforce a binding by row security; tenants.sql says how. */
public final class TenantRoles {
    /** One row for each {@link Binding}, for the router's role. */
    public static final String QUERY = """
            SELECT rolname::text, group_name, tenant
            FROM shardwright.tenant_role JOIN pg_roles r ON r.oid = role ORDER BY rolname, group_name""";

    /** Each DDL statement checks every one of them. */
    private static final int MOST_BINDINGS = 10_000;

    private static final Duration ROUTER_PATIENCE = Duration.ofSeconds(5);
    private static final String USERS_OF_TABLES =
            LockWaits.holders("relation IN (SELECT relation FROM shardwright.member_part)");
    private static final String REFRESH_POLICIES = "SELECT shardwright.refresh_tenant_policies()";

    /** @param tenant as {@link Tenant#text} spells it */
    public record Binding(String role, String group, String tenant) {}

    private TenantRoles() {}

    public static List<Binding> read(NodeSession node) {
        return node.query(QUERY, row -> new Binding(row.getString(1), row.getString(2), row.getString(3)));
    }

    /** Says whether it is the group's first binding, with which its tables get row security. */
    public static boolean bind(Cluster cluster, Tenant tenant, String role, Progress progress) {
        String group = tenant.group().name();
        List<Binding> before = change(cluster, progress, nodes -> {
            requireBindable(nodes.get(0), tenant, role);
            List<Obstacle> obstacles = new ArrayList<>();
            for (NodeSession node : nodes) {
                node.execute(
                        "INSERT INTO shardwright.tenant_role VALUES (?, ?::regrole, ?, ?::regtype) ON CONFLICT DO NOTHING",
                        group,
                        Quoting.identifier(role),
                        tenant.text(),
                        Tenant.typeIn(tenant.group()).sqlName());
                obstacles.addAll(node.query(
                        """
                        SELECT * FROM shardwright.tenant_leaks(
                            ?, ARRAY(SELECT relation FROM shardwright.member WHERE group_name = ?), ?::regrole)""",
                        row -> new Obstacle(row.getString(1), row.getString(2)),
                        group,
                        group,
                        Quoting.identifier(role)));
            }
            Obstacle.refuseIfAny("bind " + role + " to " + tenant, obstacles);
        });
        return before.stream().noneMatch(binding -> binding.group().equals(group));
    }

    private static void requireBindable(NodeSession home, Tenant tenant, String role) {
        if (!home.test("SELECT EXISTS (SELECT FROM pg_roles WHERE rolname::text = ?)", role)) {
            throw ShardwrightException.badInput(
                    "There is no role " + role + ".",
                    "Create it through a router. Give its name without SQL's quotes.");
        }
        for (TenantTable table : TenantTable.of(tenant.group(), home)) {
            if (!home.test("SELECT ?::regclass IN (SELECT relation FROM shardwright.member)", table.sql())) {
                throw ShardwrightException.notReady(
                        table.name() + " is not fully sharded.", "Run apply again, and then this command.");
            }
        }
        List<Binding> bindings = read(home);
        for (Binding binding : bindings) {
            if (binding.role().equals(role)
                    && binding.group().equals(tenant.group().name())) {
                if (binding.tenant().equals(tenant.text())) {
                    return;
                }
                throw ShardwrightException.badInput(
                        "Role %s is bound to tenant %s of that group.".formatted(role, binding.tenant()),
                        "A role has one tenant in a group. Unbind it first.");
            }
        }
        if (bindings.size() >= MOST_BINDINGS) {
            throw new ShardwrightException(
                    SqlState.PROGRAM_LIMIT_EXCEEDED,
                    "A cluster can have " + MOST_BINDINGS + " bindings at most.",
                    "For more tenants, write a policy of your own that reads a setting.");
        }
    }

    /** Afterwards the role reaches whatever its privileges allow. */
    public static void unbind(Cluster cluster, Tenant tenant, String role, Progress progress) {
        change(cluster, progress, nodes -> {
            if (!read(nodes.get(0)).contains(new Binding(role, tenant.group().name(), tenant.text()))) {
                throw ShardwrightException.badInput(
                        "Role %s is not bound to %s.".formatted(role, tenant),
                        "\"shardwright tenant list\" shows each tenant's roles.");
            }
            for (NodeSession node : nodes) {
                node.execute(
                        "DELETE FROM shardwright.tenant_role WHERE group_name = ? AND role = ?::regrole",
                        tenant.group().name(),
                        Quoting.identifier(role));
            }
            // The role may inherit from another that stays bound, which no later DDL would get past.
            Obstacle.refuseIfAny(
                    "unbind " + role,
                    nodes.get(0)
                            .query(
                                    "SELECT * FROM shardwright.tenant_leak WHERE starts_with(cause, format('Role %s inherits', ?::regrole))",
                                    row -> new Obstacle(row.getString(1), "Revoke that membership first."),
                                    Quoting.identifier(role)));
        });
    }

    /** Runs as DDL does: on every node or on none, and between the slices of a move. Gives the bindings before. */
    private static List<Binding> change(Cluster cluster, Progress progress, Consumer<List<NodeSession>> edit) {
        try (NodeSession home = cluster.homeSession()) {
            List<Binding> before = read(home);
            BooleanSupplier waiting =
                    LockWaits.reporting("Waiting for open transactions on the group's tables", progress);
            LockWaits.retry(home, USERS_OF_TABLES, waiting, timeout -> {
                try (NodesTransaction transaction = new NodesTransaction(cluster, "")) {
                    transaction.join(home.name()).execute(ClusterSchema.CHANGE);
                    List<NodeSession> nodes = transaction.joinAll();
                    edit.accept(nodes);
                    nodes.forEach(node -> node.execute("SET LOCAL lock_timeout = %d; %s; SET LOCAL lock_timeout = '5s'"
                            .formatted(timeout, REFRESH_POLICIES)));
                    transaction.commit();
                }
            });
            RouterBarrier.await(home, cluster.catalog(), 0, ROUTER_PATIENCE);
            return before;
        }
    }

    /** Gives a node that is joining the functions that the policies in a copied schema call. */
    public static void prepare(NodeSession home, NodeSession joiner) {
        home.texts("""
                        SELECT format('%s; GRANT EXECUTE ON FUNCTION %s TO PUBLIC', pg_get_functiondef(oid), oid::regprocedure)
                        FROM pg_proc WHERE pronamespace = 'shardwright'::regnamespace AND proname ^@ 'tenant_test_'""").forEach(joiner::execute);
    }

    /** Gives a node that is joining the home node's bindings. Its policies follow when its tables are enlisted. */
    public static void copy(NodeSession home, NodeSession joiner) {
        joiner.execute("DELETE FROM shardwright.tenant_role");
        joiner.execute(
                "INSERT INTO shardwright.tenant_role SELECT * FROM json_populate_recordset(NULL::shardwright.tenant_role, ?::json)",
                home.text("""
                        SELECT coalesce(json_agg(b), '[]') FROM shardwright.tenant_role b
                        WHERE role IN (SELECT oid FROM pg_roles)"""));
    }

    /** What keeps some tables from being a group's, given the roles that are bound in it. */
    public static List<Obstacle> obstaclesToSharding(NodeSession home, String group, Collection<TableName> tables) {
        return home.query(
                "SELECT * FROM shardwright.tenant_leaks(?, ?::text[]::regclass[], NULL)",
                row -> new Obstacle(
                        "A binding to a tenant of group " + group + " would not hold. " + row.getString(1),
                        row.getString(2)),
                group,
                tables.stream().map(TableName::sql).toArray(String[]::new));
    }

    /** A group's tables lose their policies while it gets another key, and its tenants may become others. */
    public static List<Obstacle> obstaclesToRekeying(NodeSession home, String group) {
        return read(home).stream()
                .filter(binding -> binding.group().equals(group))
                .limit(1)
                .map(binding -> new Obstacle(
                        "Roles such as %s are bound to tenants of group %s.".formatted(binding.role(), group),
                        "Revoke their privileges and unbind them; afterwards bind them again."))
                .toList();
    }

    /** For {@code verify}: why a node might not enforce the home node's bindings. */
    public static List<String> problems(NodeSession node, List<Binding> bindings, boolean atRest) {
        List<String> problems = new ArrayList<>();
        if (!read(node).equals(bindings)) {
            problems.add(node.name() + " binds roles to other tenants than the home node does.");
        } else if (!bindings.isEmpty()) {
            if (atRest
                    && !node.texts("SELECT shardwright.tenant_policy_changes()").isEmpty()) {
                problems.add(node.name() + " lacks a policy that keeps bound roles to their tenants. Bind one again.");
            }
            node.texts("SELECT cause FROM shardwright.tenant_leak")
                    .forEach(cause -> problems.add("On " + node.name() + ", a binding does not hold. " + cause));
        }
        return problems;
    }
}
