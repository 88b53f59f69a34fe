package io.shardwright.cluster.setup;

import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.error.ShardwrightException;
import java.sql.SQLException;
import java.util.Iterator;
import java.util.Properties;

/** Who may see all of a cluster and steer it: members of the role that owns the database, or of the router's role. */
public final class Operators {
    private static final String IS_OPERATOR = """
            SELECT pg_has_role(?::name, datdba, 'MEMBER') OR pg_has_role(?::name, current_user, 'MEMBER')
            FROM pg_database WHERE datname = current_database()""";

    /** What a node says of a role and a password. */
    public enum Verdict {
        WRONG_PASSWORD,
        NO_OPERATOR,
        OPERATOR
    }

    private Operators() {}

    /** Asks the first node that is up, since an operator is needed most while one is down. */
    public static Verdict check(Cluster cluster, String role, String password) {
        if (role.isEmpty() || password.isEmpty() || (role + password).indexOf('\0') >= 0) {
            return Verdict.WRONG_PASSWORD;
        }
        Iterator<String> nodes = cluster.state().nodeNames().iterator();
        while (true) {
            try (NodeSession node = cluster.session(nodes.next())) {
                if (!accepts(node, role, password)) {
                    return Verdict.WRONG_PASSWORD;
                }
                return node.test(IS_OPERATOR, role, role) ? Verdict.OPERATOR : Verdict.NO_OPERATOR;
            } catch (ShardwrightException e) {
                if (!nodes.hasNext()) {
                    throw e;
                }
            }
        }
    }

    private static boolean accepts(NodeSession node, String role, String password) {
        NodeLogin login = new NodeLogin(node.node().address().withUser(role), password);
        Properties properties = new Properties();
        // A node that trusts the router's host would take any password.
        properties.setProperty("requireAuth", "scram-sha-256");
        try {
            login.connect(properties).close();
            return true;
        } catch (SQLException e) {
            if (String.valueOf(e.getSQLState()).matches("28...|42501")) {
                return false;
            }
            throw login.unreachable(node.name(), e);
        }
    }
}
