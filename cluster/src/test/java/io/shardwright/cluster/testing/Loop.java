package io.shardwright.cluster.testing;

import io.shardwright.cluster.node.NodeLogin;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Runs statements until it is closed, which fails if one of them did. */
public final class Loop implements AutoCloseable {
    private final CompletableFuture<Void> ended = new CompletableFuture<>();
    private volatile boolean closed;

    public Loop(NodeLogin login, Supplier<String> sql) {
        new Thread(() -> {
                    try (Connection connection = login.connect();
                            Statement statement = connection.createStatement()) {
                        while (!closed) {
                            statement.execute(sql.get());
                        }
                        ended.complete(null);
                    } catch (SQLException e) {
                        ended.completeExceptionally(e);
                    }
                })
                .start();
    }

    @Override
    public void close() {
        closed = true;
        ended.join();
    }
}
