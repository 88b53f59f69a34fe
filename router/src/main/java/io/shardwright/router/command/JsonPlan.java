package io.shardwright.router.command;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.shardwright.core.text.Json;
import java.util.List;
import java.util.regex.Pattern;

/** Shows a plan across nodes in the JSON of PostgreSQL's EXPLAIN, which tools read for its tree and its estimates. */
final class JsonPlan {
    private static final Pattern ROWS = Pattern.compile("(?<=\"Plan Rows\": )\\d+");

    /** @param json the node's own answer */
    record NodePlan(int step, String node, String json) {
        ObjectNode plan() {
            return (ObjectNode)
                    Json.read(json, new TypeReference<JsonNode>() {}).path(0).path("Plan");
        }
    }

    private JsonPlan() {}

    /** For a statement that each of its nodes runs alike: the first one's plan, with the rows that all of them expect. */
    static String ofOneStep(List<NodePlan> nodes) {
        NodePlan first = nodes.get(0);
        return first.plan().path("Node Type").asText().equals("Limit")
                ? first.json
                : ROWS.matcher(first.json)
                        .replaceFirst(Long.toString(sum(nodes, "Plan Rows").longValue()));
    }

    /** @param lines what the text format says of the steps */
    static String ofSteps(List<String> lines, List<NodePlan> nodes) {
        ArrayNode answer = Json.MAPPER.createArrayNode();
        ObjectNode root = answer.addObject().putObject("Plan");
        root.put("Node Type", "Custom Scan").put("Custom Plan Provider", "Shardwright");
        if (nodes.stream().anyMatch(node -> node.plan().has("Plan Rows"))) {
            root.put("Startup Cost", sum(nodes, "Startup Cost"))
                    .put("Total Cost", sum(nodes, "Total Cost"))
                    .put("Plan Rows", sum(nodes, "Plan Rows").longValue())
                    .put("Plan Width", nodes.get(0).plan().path("Plan Width").asInt());
        }
        lines.forEach(root.putArray("Steps")::add);
        ArrayNode plans = root.putArray("Plans");
        nodes.forEach(node -> plans.add(node.plan()
                .put("Parent Relationship", "Member")
                .put("Step", node.step)
                .put("Node", node.node)));
        return answer.toPrettyString();
    }

    private static Double sum(List<NodePlan> nodes, String figure) {
        return nodes.stream()
                .mapToDouble(node -> node.plan().path(figure).asDouble())
                .sum();
    }
}
