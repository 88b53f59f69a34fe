package io.shardwright.core.design;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.primitives.Ints;
import io.shardwright.core.error.ShardwrightException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * A part of a design file that knows where it is, so that its errors can say so.
 *
 * @param path such as {@code groups.customer.tables}; empty for the whole file
 * @param node in which every scalar but null is text, just as it was written
 */
record Section(String path, JsonNode node) {
    private static final CharMatcher SEPARATORS = CharMatcher.anyOf("-_ ");

    ShardwrightException error(String problem, String remedy) {
        return ShardwrightException.badInput(path.isEmpty() ? problem : path + ": " + problem, remedy);
    }

    /** Adds this place to the error of work that knows nothing of files. */
    <T> T locate(Supplier<T> work) {
        try {
            return work.get();
        } catch (ShardwrightException problem) {
            throw error(problem.getMessage(), problem.remedy().orElse(""));
        }
    }

    boolean isAbsent() {
        return node.isMissingNode() || node.isNull();
    }

    /** A mapping whose names are the user's. */
    Map<String, Section> entries(String example) {
        if (!isAbsent() && !node.isObject()) {
            throw error("expected a mapping, but found " + describe(), "Write it as " + example);
        }
        Map<String, Section> entries = new LinkedHashMap<>();
        node.properties().forEach(entry -> entries.put(entry.getKey(), child(entry.getKey())));
        return entries;
    }

    /** A mapping whose names are ours. They may be written in any letter case, with or without hyphens or underscores. */
    Fields fields(String example, String... known) {
        Map<String, Section> found = new HashMap<>();
        entries(example).forEach((name, value) -> {
            String field = List.of(known).stream()
                    .filter(candidate -> Ascii.equalsIgnoreCase(candidate, SEPARATORS.removeFrom(name)))
                    .findFirst()
                    .orElseThrow(() -> error(
                            "unknown field \"" + name + "\"",
                            "The fields here are " + String.join(", ", known)
                                    + ". Check the spelling and the indentation."));
            if (found.put(field, value) != null) {
                throw error(field + " is given twice", "Keep one.");
            }
        });
        return new Fields(this, found);
    }

    /** The fields of a mapping. */
    record Fields(Section parent, Map<String, Section> found) {
        Section get(String name) {
            return found.getOrDefault(name, parent.child(name));
        }
    }

    /** A list; a lone value counts as a list of one. */
    List<Section> items() {
        if (!node.isArray()) {
            return isAbsent() ? List.of() : List.of(this);
        }
        List<Section> items = new ArrayList<>();
        node.forEach(item -> items.add(new Section(path + "[" + (items.size() + 1) + "]", item)));
        return items;
    }

    /** A list of names, none of them twice. */
    List<String> names() {
        List<String> names = items().stream().map(Section::text).toList();
        if (names.stream().distinct().count() < names.size()) {
            throw error("a name is given twice in " + names, "Keep one.");
        }
        return names;
    }

    String text() {
        return optionalText()
                .orElseThrow(
                        () -> error("a value is needed here", "Add it; docs/reference/design-file.md has examples."));
    }

    Optional<String> optionalText() {
        if (node.isContainerNode()) {
            throw error(
                    "expected a single value, but found " + describe(),
                    "Write one name or value, in quotes if it holds a colon or a comma.");
        }
        return isAbsent() ? Optional.empty() : Optional.of(node.asText());
    }

    int number(int least, int most) {
        Integer value = Ints.tryParse(text());
        if (value == null || value < least || value > most) {
            throw error(
                    describe() + " is not allowed here", "Write a whole number from " + least + " to " + most + ".");
        }
        return value;
    }

    boolean flag() {
        return switch (Ascii.toLowerCase(optionalText().orElse("false"))) {
            case "true", "yes", "on" -> true;
            case "false", "no", "off" -> false;
            default -> throw error(describe() + " is not allowed here", "Write true or false.");
        };
    }

    private Section child(String name) {
        return new Section(path.isEmpty() ? name : path + "." + name, node.path(name));
    }

    private String describe() {
        return node.isArray()
                ? "a list"
                : node.isObject() ? "a mapping" : '"' + Ascii.truncate(node.asText(), 60, "…") + '"';
    }
}
