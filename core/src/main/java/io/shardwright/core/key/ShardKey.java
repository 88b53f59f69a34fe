package io.shardwright.core.key;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.TextNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import com.google.common.base.Ascii;
import io.shardwright.core.error.ShardwrightException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** Ordered fields, each ranged or hashed, spelled as MongoDB does: {@code {merchant_id: hashed, created_at: 1}}. */
public record ShardKey(List<Field> fields) {
    /** As many as a PostgreSQL or MongoDB index can have. */
    public static final int MOST_FIELDS = 32;

    private static final String SPELLING = "Write a key as {customer_id: hashed} or {device_id: 1, created_at: 1}.";
    private static final Pattern PLAIN = Pattern.compile("[A-Za-z_][A-Za-z0-9_.]*");
    private static final Pattern QUOTED_OR_COLON = Pattern.compile("(\"(?:[^\"\\\\]++|\\\\.)*+\"|'[^']*+')|:");

    /** A column, or a document's dotted path, in its exact letter case. */
    public record Field(String name, boolean hashed) {}

    public ShardKey {
        fields = List.copyOf(fields);
        if (fields.isEmpty() || fields.size() > MOST_FIELDS) {
            throw ShardwrightException.badInput(
                    "a shard key has 1 to " + MOST_FIELDS + " fields, not " + fields.size(), SPELLING);
        }
        if (fields.stream().map(Field::name).distinct().count() < fields.size()) {
            throw ShardwrightException.badInput("a shard key names a field twice", SPELLING);
        }
    }

    public static ShardKey of(Field... fields) {
        return new ShardKey(List.of(fields));
    }

    public static Field hashed(String name) {
        return new Field(name, true);
    }

    public static Field ranged(String name) {
        return new Field(name, false);
    }

    /** Reads a key as people type it: braces, quotes and spaces are optional, and a bare name is ranged. */
    public static ShardKey parse(String text) {
        String spaced = QUOTED_OR_COLON.matcher(text.strip()).replaceAll(match -> match.group(1) == null ? ": " : "$1");
        try {
            return of(YAMLMapper.builder()
                    .enable(JsonParser.Feature.STRICT_DUPLICATE_DETECTION)
                    .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
                    .build()
                    .readTree(spaced.startsWith("{") ? spaced : "{" + spaced + "}"));
        } catch (JsonProcessingException malformed) {
            throw ShardwrightException.badInput("cannot read the shard key " + text, SPELLING);
        }
    }

    /** Reads a key from a JSON or YAML object. */
    public static ShardKey of(JsonNode object) {
        if (!object.isObject()) {
            throw ShardwrightException.badInput(object + " is not a shard key", SPELLING);
        }
        List<Field> fields = new ArrayList<>();
        for (Map.Entry<String, JsonNode> field : object.properties()) {
            String kind = field.getValue().asText("1");
            if (!isFieldKind(kind)) {
                throw ShardwrightException.badInput(
                        "key field " + field.getKey() + " is " + field.getValue() + ", but must be 1 or hashed",
                        SPELLING);
            }
            fields.add(new Field(field.getKey(), Ascii.equalsIgnoreCase(kind, "hashed")));
        }
        return new ShardKey(fields);
    }

    /** Whether a text may follow a field's name, to say that it is hashed or ranged. */
    public static boolean isFieldKind(String text) {
        return List.of("hashed", "1", "1.0").contains(Ascii.toLowerCase(text));
    }

    public List<String> names() {
        return fields.stream().map(Field::name).toList();
    }

    public List<Boolean> hashedFlags() {
        return fields.stream().map(Field::hashed).toList();
    }

    public boolean startsHashed() {
        return fields.get(0).hashed();
    }

    /** The key as it stands in JSON: each name with 1 or "hashed", in order. */
    public Map<String, Object> toMap() {
        Map<String, Object> map = new LinkedHashMap<>();
        fields.forEach(field -> map.put(field.name(), field.hashed() ? "hashed" : 1));
        return map;
    }

    @Override
    public String toString() {
        return fields.stream()
                .map(field ->
                        (PLAIN.matcher(field.name()).matches() ? field.name() : new TextNode(field.name()).toString())
                                + (field.hashed() ? ": hashed" : ": 1"))
                .collect(joining(", ", "{", "}"));
    }
}
