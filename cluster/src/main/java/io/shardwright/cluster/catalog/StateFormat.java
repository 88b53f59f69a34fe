package io.shardwright.cluster.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Maps;
import io.shardwright.cluster.node.FormatVersions;
import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.NodeTls;
import io.shardwright.core.key.KeyField;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.Token;
import io.shardwright.core.layout.Directive;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.LocalFunction;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.placement.Placement;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Json;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The stored JSON form of a {@link ClusterState}. It is spelled out here, so that renaming Java code cannot change it. */
public final class StateFormat {
    private static final int VERSION = 1;

    private StateFormat() {}

    public static byte[] write(ClusterState state) {
        ObjectNode root = Json.MAPPER
                .createObjectNode()
                .put("version", VERSION)
                .put("id", state.id())
                .put("nextNodeNumber", state.nextNodeNumber());
        ArrayNode nodes = root.putArray("nodes");
        for (Node node : state.nodes()) {
            write(node, nodes.addObject());
        }
        root.set("zones", Json.MAPPER.valueToTree(state.zones()));
        ArrayNode groups = root.putArray("groups");
        state.groups().values().forEach(group -> write(group, groups.addObject()));
        ArrayNode functions = root.putArray("functions");
        for (LocalFunction function : state.functions()) {
            ArrayNode arguments = functions
                    .addObject()
                    .put("schema", function.name().schema())
                    .put("name", function.name().name())
                    .put("group", function.group())
                    .putArray("arguments");
            function.arguments().forEach(arguments::add);
        }
        return root.toString().getBytes(UTF_8);
    }

    private static void write(Node node, ObjectNode out) {
        write(node.address(), out.put("name", node.name()).put("number", node.number()));
        if (!node.standbys().isEmpty()) {
            ArrayNode standbys = out.put("timeline", node.replication().timeline())
                    .put("synchronous", node.replication().synchronous())
                    .putArray("standbys");
            node.standbys().forEach(standby -> write(standby, standbys.addObject()));
        }
    }

    private static void write(NodeAddress server, ObjectNode out) {
        out.put("host", server.host())
                .put("port", server.port())
                .put("database", server.database())
                .put("user", server.user());
        server.tls().parameters().forEach(out.putObject("tls")::put);
    }

    private static void write(Group group, ObjectNode out) {
        out.put("name", group.name())
                .put("placement", group.placement().kind().label())
                .put("nextShardId", group.map().nextId());
        group.placement().size().ifPresent(size -> out.put("size", size));
        ArrayNode fields = out.putArray("fields");
        for (KeyField field : group.fields()) {
            fields.addObject().put("type", field.type().catalogName()).put("hashed", field.hashed());
        }
        ArrayNode salt = out.putArray("salt");
        group.saltFields().forEach(field -> salt.add(field.type().catalogName()));
        out.set("directives", Json.MAPPER.valueToTree(StoredDirective.write(group.directives())));
        ArrayNode shards = out.putArray("shards");
        for (Shard shard : group.map().shards()) {
            shards.addArray().add(shard.id()).add(shard.upper().encode()).add(shard.node());
        }
    }

    public static ClusterState read(byte[] content, long revision) {
        JsonNode root = Json.tree(new String(content, UTF_8));
        FormatVersions.require("The catalog", root.path("version").asInt(), VERSION);
        return new ClusterState(
                root.path("id").asText(),
                revision,
                root.path("nodes").valueStream().map(StateFormat::node).toList(),
                Maps.uniqueIndex(
                        root.path("groups")
                                .valueStream()
                                .map(StateFormat::group)
                                .toList(),
                        Group::name),
                root.path("functions").valueStream().map(StateFormat::function).toList(),
                root.path("nextNodeNumber").asInt(),
                root.path("zones")
                        .propertyStream()
                        .collect(ImmutableMap.toImmutableMap(Map.Entry::getKey, node -> texts(node.getValue()))));
    }

    private static Node node(JsonNode node) {
        return new Node(
                node.path("name").asText(),
                node.path("number").asInt(),
                address(node),
                new Node.Replication(
                        node.path("standbys")
                                .valueStream()
                                .map(StateFormat::address)
                                .toList(),
                        node.path("timeline").asLong(),
                        node.path("synchronous").asBoolean()));
    }

    private static NodeAddress address(JsonNode server) {
        return new NodeAddress(
                server.path("host").asText(),
                server.path("port").asInt(),
                server.path("database").asText(),
                server.path("user").asText(),
                new NodeTls(server.path("tls")
                        .propertyStream()
                        .collect(ImmutableMap.toImmutableMap(
                                Map.Entry::getKey,
                                parameter -> parameter.getValue().asText()))));
    }

    private static Group group(JsonNode group) {
        List<Shard> shards = new ArrayList<>();
        Token lower = Token.MIN;
        for (JsonNode shard : group.path("shards")) {
            Token upper = Token.decode(shard.path(1).asText());
            shards.add(
                    new Shard(shard.path(0).asInt(), lower, upper, shard.path(2).asText()));
            lower = upper;
        }
        List<KeyField> fields = new ArrayList<>();
        for (JsonNode field : group.path("fields")) {
            fields.add(field(field.path("type"), field.path("hashed").asBoolean()));
        }
        Placement.Kind kind =
                Placement.Kind.named(group.path("placement").asText()).orElseThrow();
        Placement placement =
                group.has("size") ? Placement.of(kind, group.path("size").asInt()) : Placement.of(kind);
        ShardMap map = new ShardMap(shards, group.path("nextShardId").asInt());
        List<KeyField> salt =
                group.path("salt").valueStream().map(type -> field(type, true)).toList();
        List<Directive> directives = group.path("directives")
                .valueStream()
                .map(stored -> Json.MAPPER.convertValue(stored, StoredDirective.class))
                .map(StoredDirective::read)
                .toList();
        return new Group(group.path("name").asText(), fields, placement, map)
                .withSalt(salt)
                .withDirectives(directives);
    }

    private static KeyField field(JsonNode type, boolean hashed) {
        return new KeyField(KeyType.named(type.asText()).orElseThrow(), hashed);
    }

    private static LocalFunction function(JsonNode function) {
        return new LocalFunction(
                new TableName(
                        function.path("schema").asText(), function.path("name").asText()),
                function.path("group").asText(),
                texts(function.path("arguments")));
    }

    private static List<String> texts(JsonNode array) {
        return array.valueStream().map(JsonNode::asText).toList();
    }
}
