package io.shardwright.sql.planner;

import io.shardwright.core.key.KeyField;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.Token;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.layout.LocalFunction;
import io.shardwright.core.layout.ShardedTable;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.placement.Placement;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Resource;
import io.shardwright.sql.LiveServer;
import io.shardwright.sql.plan.Arguments;
import io.shardwright.sql.plan.PlanningContext;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * The schema of schema.sql on three nodes. Customers below 100 are on node1, those below 200 on node2 and the rest on
 * node3. Events are on node2 up to device m's at the start of 2024, and on node3 from there.
 */
public final class Shop {
    public static final Arguments NO_ARGUMENTS = new Arguments(List.of(), Optional.of(ZoneOffset.UTC));

    private static PlanningContext context;

    private Shop() {}

    public static synchronized PlanningContext context() throws IOException, SQLException {
        if (context == null) {
            try (Connection connection = LiveServer.newDatabase("shop")) {
                LiveServer.execute(connection, resource("schema.sql"));
                context = new PlanningContext(LiveServer.schema(connection), layout(), List.of("public"));
            }
        }
        return context;
    }

    static String resource(String name) {
        return Resource.text(Shop.class, name);
    }

    private static Layout layout() {
        Token hundred = Token.MIN.append(KeyValue.of(100));
        Token twoHundred = Token.MIN.append(KeyValue.of(200));
        Token newYear = Token.MIN
                .append(KeyValue.of("m"))
                .append(KeyType.TIMESTAMPTZ.parse("2024-01-01 00:00+00").orElseThrow());
        Group customers = new Group(
                "customer",
                List.of(new KeyField(KeyType.INT8, false)),
                Placement.defaultFor(false),
                ShardMap.of(List.of(hundred, twoHundred), index -> "node" + (index + 1)));
        Group events = new Group(
                "event",
                List.of(new KeyField(KeyType.TEXT, false), new KeyField(KeyType.TIMESTAMPTZ, false)),
                Placement.defaultFor(false),
                ShardMap.of(List.of(newYear), index -> "node" + (index + 2)));
        return new Layout(
                List.of("node1", "node2", "node3"),
                Map.of("customer", customers, "event", events),
                Map.of(
                        TableName.of("customers"), new ShardedTable("customer", List.of("id")),
                        TableName.of("orders"), new ShardedTable("customer", List.of("customer_id")),
                        TableName.of("events"), new ShardedTable("event", List.of("device", "at"))),
                Set.of(TableName.of("merchants")),
                List.of(
                        new LocalFunction(TableName.of("credit"), "customer", List.of("customer")),
                        new LocalFunction(TableName.of("close_account"), "customer", List.of("customer"))));
    }
}
