package io.shardwright.router.scatter;

import io.shardwright.cluster.node.NodeChannel;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.wire.Value;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A setting that the router has changed for a part of a statement, with the values that the nodes had before. */
final class LocalSetting {
    private static final String SET = "SELECT pg_catalog.current_setting($1), pg_catalog.set_config($1, $2, true)";

    private final String name;
    private final Map<NodeConnection, String> before = new LinkedHashMap<>();

    private LocalSetting(String name) {
        this.name = name;
    }

    static LocalSetting set(List<NodeConnection> connections, String name, String value) {
        LocalSetting setting = new LocalSetting(name);
        NodeChannel.gather(
                connections,
                connection -> connection.request(SET, Value.text(name), Value.text(value)),
                connection ->
                        setting.before.put(connection, connection.rows().get(0).string(0)));
        return setting;
    }

    /** Takes effect with each connection's next request. */
    void restore() {
        before.forEach((connection, value) -> connection.prefix(SET, Value.text(name), Value.text(value)));
    }
}
