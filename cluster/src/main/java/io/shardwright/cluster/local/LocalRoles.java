package io.shardwright.cluster.local;

import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.NodeLogin;
import java.security.SecureRandom;
import java.util.HexFormat;

/**
 * The passwords of a local cluster's three roles. The users' role is no superuser, but is called {@code postgres} so
 * that dumps which say {@code OWNER TO postgres} restore as they are.
 */
public record LocalRoles(String administratorPassword, String routerPassword, String userPassword) {
    static final String DATABASE = "postgres";
    static final String ADMINISTRATOR = "shardwright_admin";
    static final String ROUTER = "shardwright_router";
    static final String USER = "postgres";

    private static final SecureRandom RANDOM = new SecureRandom();

    static LocalRoles random() {
        return new LocalRoles(randomPassword(), randomPassword(), randomPassword());
    }

    static String randomPassword() {
        byte[] bytes = new byte[12];
        RANDOM.nextBytes(bytes);
        return HexFormat.of().formatHex(bytes);
    }

    public NodeLogin administrator(int port) {
        return login(port, ADMINISTRATOR, administratorPassword);
    }

    public NodeLogin router(int port) {
        return login(port, ROUTER, routerPassword);
    }

    public NodeLogin user(int port) {
        return login(port, USER, userPassword);
    }

    private static NodeLogin login(int port, String role, String password) {
        return new NodeLogin(new NodeAddress(Loopback.HOST, port, DATABASE, role), password);
    }

    /**
     * One statement a line, as single-user mode reads them. Stretching a long random password gains nothing, and takes
     * a new JVM longer than all the rest of a login. The users' role keeps the count that clients may insist on.
     */
    String script() {
        return """
                ALTER ROLE %1$s PASSWORD '%2$s'
                CREATE ROLE %5$s LOGIN CREATEROLE CREATEDB PASSWORD '%6$s'
                ALTER DATABASE %7$s OWNER TO %5$s
                SET scram_iterations = 1
                CREATE ROLE %3$s LOGIN BYPASSRLS PASSWORD '%4$s' IN ROLE %5$s, pg_read_all_stats, pg_signal_backend
                GRANT SET ON PARAMETER session_replication_role TO %3$s
                GRANT SELECT ON pg_catalog.pg_authid TO %3$s
                """.formatted(
                        ADMINISTRATOR, administratorPassword, ROUTER, routerPassword, USER, userPassword, DATABASE);
    }

    @Override
    public String toString() {
        return "LocalRoles";
    }
}
