package io.shardwright.router.interleavings;

import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Transcript.Protocol;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** A router or a server, in one protocol. It keeps connections between runs, since a login takes as long as a run. */
final class Door {
    private final String name;
    private final NodeLogin login;
    private final Protocol protocol;
    private final Queue<Connection> idle = new ConcurrentLinkedQueue<>();

    Door(String name, NodeLogin login, Protocol protocol) {
        this.name = name;
        this.login = login;
        this.protocol = protocol;
    }

    Connection borrow() {
        Connection connection = idle.poll();
        return connection == null ? logIn() : connection;
    }

    /** @param connection as it was after its login */
    void giveBack(Connection connection) {
        idle.add(connection);
    }

    Connection logIn() {
        try {
            return protocol.connect(login);
        } catch (SQLException e) {
            throw Invariant.NO_NEW_ERROR.broken("no login at " + name + ": " + e.getMessage());
        }
    }

    @Override
    public String toString() {
        return name + " " + protocol;
    }
}
