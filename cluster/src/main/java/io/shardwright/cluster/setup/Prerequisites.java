package io.shardwright.cluster.setup;

import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.design.Obstacle;
import java.util.ArrayList;
import java.util.List;

/** The settings and grants that every node needs. */
final class Prerequisites {
    private static final int OLDEST_VERSION = 15_0000;

    private final NodeSession node;
    private final String role;
    private final List<Obstacle> missing = new ArrayList<>();

    private Prerequisites(NodeSession node) {
        this.node = node;
        this.role = node.text("SELECT quote_ident(current_user)");
    }

    static List<Obstacle> missingOn(NodeSession node) {
        if (!isRecentEnough(node)) {
            return List.of(new Obstacle(
                    "The server is PostgreSQL " + node.text("SHOW server_version") + ".",
                    "Upgrade it to PostgreSQL 15 or later."));
        }
        Prerequisites check = new Prerequisites(node);
        check.settings();
        check.grants();
        check.memberships();
        return check.missing;
    }

    static boolean isRecentEnough(NodeSession node) {
        return node.number("SHOW server_version_num") >= OLDEST_VERSION;
    }

    /** Whether the router's role can read what the comparison of roles needs. */
    static boolean readsVerifiers(NodeSession node) {
        return node.test("SELECT has_table_privilege('pg_authid', 'SELECT')");
    }

    private void settings() {
        require(
                node.test("SELECT NOT pg_is_in_recovery()"),
                "The server is a standby.",
                "Give the URL of its primary.");
        require(
                node.text("SHOW server_encoding").equals("UTF8"),
                "The database's encoding is " + node.text("SHOW server_encoding") + ".",
                "Use a database made with ENCODING 'UTF8'.");
        require(
                node.number("SHOW max_prepared_transactions") > 0,
                "max_prepared_transactions is 0, and writes to several nodes commit in two phases.",
                "ALTER SYSTEM SET max_prepared_transactions = " + node.number("SHOW max_connections")
                        + "; then restart the server.");
        require(
                node.test("SELECT current_setting('fsync')::bool"),
                "fsync is off, so a crash can lose one node's half of a commit.",
                "ALTER SYSTEM SET fsync = on; SELECT pg_reload_conf();");
        require(
                node.text("SHOW password_encryption").equals("scram-sha-256"),
                "password_encryption is not scram-sha-256, and clients log in by SCRAM.",
                "ALTER SYSTEM SET password_encryption = 'scram-sha-256'; SELECT pg_reload_conf();"
                        + " then set each role's password again.");
    }

    private void grants() {
        String database = Quoting.identifier(node.node().address().database());
        require(
                node.test("""
                        SELECT coalesce((SELECT pg_has_role(nspowner, 'USAGE') FROM pg_namespace WHERE nspname = 'shardwright'),
                                        has_database_privilege(current_database(), 'CREATE'))"""),
                "Role " + role + " cannot create or does not own schema shardwright.",
                node.test("SELECT to_regnamespace('shardwright') IS NULL")
                        ? "GRANT CREATE ON DATABASE " + database + " TO " + role + ";"
                        : "ALTER SCHEMA shardwright OWNER TO " + role + ";");
        require(
                readsVerifiers(node),
                "Role " + role + " cannot read the verifiers by which routers check clients' passwords.",
                "GRANT SELECT ON pg_catalog.pg_authid TO " + role + "; in database " + database + ".");
        require(
                node.test("SELECT has_parameter_privilege('session_replication_role', 'SET')"),
                "Role " + role + " cannot move rows without firing triggers.",
                "GRANT SET ON PARAMETER session_replication_role TO " + role + ";");
        for (String builtIn : List.of("pg_read_all_stats", "pg_signal_backend")) {
            require(
                    node.test("SELECT pg_has_role(?, 'USAGE')", builtIn),
                    "Role " + role + " needs " + builtIn + " to break deadlocks that span nodes.",
                    "GRANT " + builtIn + " TO " + role + ";");
        }
    }

    /** A superuser's tables are no obstacle until a design names them. */
    private void memberships() {
        for (String owner : node.texts("""
                SELECT DISTINCT quote_ident(r.rolname)
                FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_roles r ON r.oid = c.relowner
                WHERE c.relkind IN ('r', 'p') AND c.relpersistence <> 't' AND n.nspname <> 'shardwright'
                    AND NOT r.rolsuper AND NOT pg_has_role(r.oid, 'USAGE')
                ORDER BY 1""")) {
            require(
                    false,
                    "Role " + role + " lacks the rights of " + owner + ", which owns tables.",
                    "GRANT " + owner + " TO " + role + ";");
        }
    }

    private void require(boolean met, String cause, String remedy) {
        if (!met) {
            missing.add(new Obstacle(cause, remedy));
        }
    }
}
