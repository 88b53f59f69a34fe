package io.shardwright.core.design;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.shardwright.core.error.ShardwrightException;
import java.io.StringReader;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.error.Mark;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.SequenceNode;
import org.yaml.snakeyaml.nodes.Tag;

/**
 * Reads YAML into a tree whose scalars keep their spelling, since only the key's type can say whether the boundary
 * {@code 010} is ten or text, and {@code NO} false or Norway. Anchors and aliases work.
 */
final class YamlTree {
    static final int MOST_CHARACTERS = 16 * 1024 * 1024;
    private static final int MOST_VALUES = 1_000_000;
    private static final int DEEPEST = 20;
    private static final String REMEDY =
            "A design file is YAML or JSON: indent with spaces, and close each bracket and quote.";

    private int values;

    private YamlTree() {}

    static JsonNode read(String text) {
        LoaderOptions options = new LoaderOptions();
        options.setCodePointLimit(MOST_CHARACTERS);
        options.setMaxAliasesForCollections(MOST_VALUES);
        try {
            // JSON may be indented with tabs, which this parser refuses even between braces.
            Node root = new Yaml(options)
                    .compose(new StringReader(text.stripLeading().startsWith("{") ? text.replace('\t', ' ') : text));
            return root == null ? JsonNodeFactory.instance.nullNode() : new YamlTree().convert(root, 0);
        } catch (MarkedYAMLException malformed) {
            String context = malformed.getContext() == null ? "" : malformed.getContext() + ", ";
            throw error(malformed.getProblemMark(), context + malformed.getProblem(), REMEDY);
        } catch (YAMLException unreadable) {
            throw error(null, String.valueOf(unreadable.getMessage()), REMEDY);
        }
    }

    private JsonNode convert(Node node, int depth) {
        if (++values > MOST_VALUES || depth > DEEPEST) {
            throw error(
                    node.getStartMark(),
                    "the file has more than " + MOST_VALUES + " values or " + DEEPEST + " levels",
                    "Check for an alias that repeats or holds itself.");
        }
        if (node instanceof ScalarNode scalar) {
            return scalar.getTag().equals(Tag.NULL)
                    ? JsonNodeFactory.instance.nullNode()
                    : JsonNodeFactory.instance.textNode(scalar.getValue());
        }
        if (node instanceof SequenceNode sequence) {
            ArrayNode array = JsonNodeFactory.instance.arrayNode();
            sequence.getValue().forEach(item -> array.add(convert(item, depth + 1)));
            return array;
        }
        return mapping(((MappingNode) node).getValue(), depth);
    }

    private JsonNode mapping(List<NodeTuple> entries, int depth) {
        ObjectNode object = JsonNodeFactory.instance.objectNode();
        for (NodeTuple entry : entries) {
            if (!(entry.getKeyNode() instanceof ScalarNode name)) {
                throw error(entry.getKeyNode().getStartMark(), "expected a name before the colon", REMEDY);
            }
            if (object.replace(name.getValue(), convert(entry.getValueNode(), depth + 1)) != null) {
                throw error(name.getStartMark(), name.getValue() + " is given twice", "Keep one.");
            }
        }
        return object;
    }

    private static ShardwrightException error(@Nullable Mark place, String problem, String remedy) {
        return ShardwrightException.badInput(
                place == null
                        ? problem
                        : "line " + (place.getLine() + 1) + ", column " + (place.getColumn() + 1) + ": " + problem,
                remedy);
    }
}
