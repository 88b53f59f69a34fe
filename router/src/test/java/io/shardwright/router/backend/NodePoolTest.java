package io.shardwright.router.backend;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.NodeChannel;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.router.testing.Bank;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** States of a node connection that last too short a time for a client to aim at. */
class NodePoolTest {
    private NodePool pool;
    private Login login;

    @BeforeEach
    void open() throws Exception {
        NodeLogin node = Bank.shared().nodes().node(1);
        NodeAddress address = node.address();
        pool = new NodePool(new Endpoint("node2", address.host(), address.port(), address.database()), 1);
        login = new Login(address.user(), new Login.Password(node.password()), Map.of(), "");
    }

    @AfterEach
    void close() {
        pool.close();
    }

    private NodeConnection acquire(boolean holdsOthers) {
        return pool.acquire(login, null, holdsOthers, () -> {});
    }

    @Test
    void whatOneClientQueuedIsNeverSentForTheNext() {
        NodeConnection abandoned = acquire(false);
        abandoned.prefix("BEGIN");
        pool.release(abandoned);

        NodeConnection next = acquire(false);
        next.run("SELECT");
        assertThat(next.inTransaction()).isFalse();
        pool.release(next);
    }

    @Test
    void aConnectionClosedWhileItsReplyIsDueHasFailed() {
        NodeConnection connection = acquire(false);
        assertThatThrownBy(() -> NodeChannel.gather(
                        List.of(connection),
                        node -> {
                            node.query("SELECT");
                            node.close();
                        },
                        NodeConnection::finish))
                .isInstanceOf(ShardwrightException.class)
                .hasMessageContaining("was lost");
    }

    @Test
    void aConnectionBeyondTheLimitIsNotKept() {
        NodeConnection within = acquire(false);
        NodeConnection beyond = acquire(true);
        pool.release(beyond);
        pool.release(within);

        assertThat(beyond.isBroken()).isTrue();
        assertThat(acquire(false)).isSameAs(within);
        pool.release(within);
    }
}
