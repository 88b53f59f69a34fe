package io.shardwright.cluster.setup;

import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Passwords;
import io.shardwright.sql.design.Obstacle;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * Finds where a server's roles are not the home node's. A client's statements run on every node under its own login, so
 * each role needs the same rights there, and the very same SCRAM verifier. No message shows a verifier.
 */
final class RoleComparison {
    /** A role is in use if it owns or was granted something here, is one of the router's, or is a member of such. */
    private static final String ROLES = """
            WITH RECURSIVE used (oid) AS (
                SELECT refobjid FROM pg_shdepend
                WHERE refclassid = 'pg_authid'::regclass AND refobjid <> to_regrole(quote_ident(current_user))
                    AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
                UNION SELECT relowner FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
                    WHERE relkind IN ('r', 'p') AND nspname !~ '^(pg_|information_schema$|shardwright$)'
                UNION SELECT roleid FROM pg_auth_members m JOIN pg_authid r ON r.oid = roleid
                    WHERE member = to_regrole(quote_ident(current_user)) AND rolname !~ '^pg_'
                UNION SELECT member FROM used JOIN pg_auth_members ON roleid = used.oid
                    WHERE member <> to_regrole(quote_ident(current_user)))
            SELECT quote_ident(rolname), quote_literal(rolname), r.oid IN (TABLE used) AND rolname !~ '^pg_',
                CASE WHEN rolsuper AND rolname <> current_user THEN '' ELSE coalesce(rolpassword, '') END,
                concat_ws(' ', CASE WHEN rolsuper THEN 'SUPERUSER' ELSE 'NOSUPERUSER' END,
                    CASE WHEN rolcanlogin THEN 'LOGIN' ELSE 'NOLOGIN' END,
                    CASE WHEN rolinherit THEN 'INHERIT' ELSE 'NOINHERIT' END,
                    CASE WHEN rolbypassrls THEN 'BYPASSRLS' ELSE 'NOBYPASSRLS' END),
                ARRAY(SELECT DISTINCT roleid::regrole::text FROM pg_auth_members WHERE member = r.oid),
                ARRAY(SELECT unnest(setconfig) FROM pg_db_role_setting WHERE setrole = r.oid
                    AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database())) ORDER BY 1)::text
            FROM pg_authid r ORDER BY rolname""";

    private record Role(
            String name,
            String literal,
            boolean inUse,
            String verifier,
            String attributes,
            List<String> memberOf,
            String settings) {}

    private RoleComparison() {}

    static List<Obstacle> differences(NodeSession home, NodeSession other, Passwords passwords) {
        String aligned =
                RouterVerifier.canAlign(home, other, passwords) ? other.text("SELECT quote_ident(current_user)") : "";
        String from = ShellWords.asSuperuser(home.node().address());
        NodeAddress address = other.node().address();
        String to = ShellWords.asSuperuser(address);
        Map<String, Role> present = roles(other).stream().collect(Collectors.toMap(Role::name, role -> role));
        List<Obstacle> found = new ArrayList<>();
        List<String> missing = new ArrayList<>();
        for (Role expected : roles(home).stream().filter(Role::inUse).toList()) {
            Role role = present.get(expected.name());
            if (role == null) {
                missing.add(expected.name());
                continue;
            }
            if (!role.verifier().equals(expected.verifier()) && !role.name().equals(aligned)) {
                String query =
                        "SELECT format('ALTER ROLE %I PASSWORD %L', rolname, rolpassword) FROM pg_authid WHERE rolname = "
                                + role.literal();
                found.add(new Obstacle(
                        "Role " + role.name()
                                + " has another SCRAM verifier than on the home node; setting the same password twice gives two.",
                        "psql -XAt " + from + " -c " + ShellWords.quote(query) + " | psql -X " + to));
            }
            if (!role.attributes().equals(expected.attributes())) {
                found.add(new Obstacle(
                        "Role " + role.name() + " has other attributes than on the home node.",
                        "ALTER ROLE " + role.name() + " " + expected.attributes() + ";"));
            }
            if (!role.settings().equals(expected.settings())) {
                found.add(new Obstacle(
                        "Role " + role.name() + " has other settings than on the home node.",
                        "Make them the same with ALTER ROLE " + role.name() + " SET; psql's \\drds lists them."));
            }
            expected.memberOf().stream()
                    .filter(group -> !role.memberOf().contains(group))
                    .forEach(group -> found.add(new Obstacle(
                            "Role " + role.name() + " is not a member of " + group + ", as it is on the home node.",
                            "GRANT " + group + " TO " + role.name() + ";")));
        }
        if (!missing.isEmpty()) {
            found.add(new Obstacle(
                    "The server lacks the home node's roles " + String.join(", ", missing) + ".",
                    "pg_dumpall --roles-only -d " + from + " | psql -X " + to));
        }
        return found;
    }

    /** The memberships that the router's role will need once the schema is there. It takes no grant to read them. */
    static List<Obstacle> missingMemberships(NodeSession home, NodeSession other) {
        Object needed = home.texts("""
                        SELECT DISTINCT roleid::regrole FROM pg_auth_members
                        WHERE member = to_regrole(quote_ident(current_user))""").toArray(String[]::new);
        return other.query(
                """
                SELECT name, quote_ident(current_user) FROM unnest(?::text[]) name
                WHERE NOT starts_with(name, 'pg_') AND NOT pg_has_role(to_regrole(name), 'USAGE')""",
                row -> new Obstacle(
                        "Role " + row.getString(2) + " lacks the rights of " + row.getString(1)
                                + ", which it has on the home node.",
                        "GRANT " + row.getString(1) + " TO " + row.getString(2) + ";"),
                needed);
    }

    private static List<Role> roles(NodeSession node) {
        return node.query(
                ROLES,
                row -> new Role(
                        row.getString(1),
                        row.getString(2),
                        row.getBoolean(3),
                        row.getString(4),
                        row.getString(5),
                        List.of((String[]) row.getArray(6).getArray()),
                        row.getString(7)));
    }
}
