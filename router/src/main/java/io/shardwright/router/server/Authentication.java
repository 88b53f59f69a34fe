package io.shardwright.router.server;

import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.backend.HomeFallback;
import io.shardwright.router.backend.Login;
import io.shardwright.router.backend.NodePools;
import io.shardwright.router.wire.Backend;
import io.shardwright.router.wire.MessageReader;
import io.shardwright.router.wire.MessageWriter;
import io.shardwright.router.wire.Row;
import io.shardwright.router.wire.Value;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** Decides who a client is. It asks afresh all that PostgreSQL would, since the client may get pooled connections. */
public record Authentication(Cluster cluster, NodePools pools) {
    private static final String ROLE = "SELECT role.*,"
            + " pg_catalog.has_database_privilege($1::pg_catalog.name, pg_catalog.current_database(), 'CONNECT'),"
            + " ARRAY(SELECT setconfig::pg_catalog.text FROM pg_catalog.pg_db_role_setting"
            + " WHERE setrole = 0 OR pg_catalog.pg_get_userbyid(setrole) = $1 ORDER BY setrole, setdatabase)"
            + " FROM (" + Cluster.LOGIN_QUERY + ") role";

    private static final int VERIFIER = 0;
    private static final int CAN_LOG_IN = 1;
    private static final int PASSWORD_VALID = 2;
    private static final int CAN_CONNECT = 3;
    private static final int DEFAULTS = 4;

    Login perform(Startup.Connect connect, MessageReader in, MessageWriter out) {
        Node home = cluster.state().home();
        String user = connect.user();
        Optional<Row> found =
                HomeFallback.ask(cluster.state().nodeNames(), name -> pools.select(name, ROLE, Value.text(user)))
                        .stream()
                        .findFirst();
        Login.Keys keys = ScramLogin.perform(
                connect, found.filter(row -> row.isTrue(PASSWORD_VALID)).map(row -> row.text(VERIFIER)), in, out);
        out.begin(Backend.AUTHENTICATION).int32(Backend.AUTHENTICATED).end();

        Row role = found.orElseThrow();
        String database = home.address().database();
        if (!role.isTrue(CAN_LOG_IN)) {
            throw new ShardwrightException(
                    SqlState.INVALID_AUTHORIZATION, "role \"" + user + "\" is not permitted to log in");
        }
        if (!connect.database().equals(database)) {
            throw new ShardwrightException(
                    SqlState.INVALID_CATALOG_NAME,
                    "database \"" + connect.database() + "\" does not exist",
                    "This cluster's database is \"" + database + "\".");
        }
        if (!role.isTrue(CAN_CONNECT)) {
            throw new ShardwrightException(
                    SqlState.INSUFFICIENT_PRIVILEGE, "permission denied for database \"" + database + "\"");
        }
        Map<String, String> parameters = new HashMap<>(connect.parameters());
        parameters.putIfAbsent("client_encoding", "UTF8");
        return new Login(user, keys, parameters, role.string(DEFAULTS));
    }
}
