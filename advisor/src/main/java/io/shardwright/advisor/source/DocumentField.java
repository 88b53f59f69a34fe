package io.shardwright.advisor.source;

import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;

/** A path that some document has, with a DuckDB column for each kind of value seen there. */
final class DocumentField {
    enum Kind {
        INTEGER("BIGINT", FieldType.INTEGER, "10"),
        DOUBLE("DOUBLE", FieldType.DOUBLE, "10"),
        STRING("VARCHAR", FieldType.TEXT, "15"),
        UUID("VARCHAR", FieldType.UUID, "30"),
        OBJECT_ID("BLOB", FieldType.OBJECT_ID, "35"),
        BOOLEAN("BIGINT", FieldType.BOOLEAN, "40"),
        DATE("BIGINT", FieldType.INSTANT, "45"),
        /** Any other, as a document in Extended JSON whose one name is the value's canonical type. */
        RARE("VARCHAR", FieldType.MIXED, "split_part(%1$s, '\"', 2)::INTEGER");

        final String columnType;
        private final FieldType fieldType;
        private final String canonicalType;

        Kind(String columnType, FieldType fieldType, String canonicalType) {
            this.columnType = columnType;
            this.fieldType = fieldType;
            this.canonicalType = canonicalType;
        }
    }

    final String path;
    final Map<String, DocumentField> children = new LinkedHashMap<>();

    /** The number of each kind's column. */
    final Map<Kind, Integer> columns = new EnumMap<>(Kind.class);

    boolean array;

    DocumentField(String path) {
        this.path = path;
    }

    /** The fields below this one, each followed by its own. */
    List<RawField> descendants(boolean inArray) {
        List<RawField> fields = new ArrayList<>();
        for (DocumentField child : children.values()) {
            fields.add(inArray || child.array ? RawField.array(child.path) : child.describe());
            fields.addAll(child.descendants(inArray || child.array));
        }
        return fields;
    }

    private RawField describe() {
        Set<Kind> kinds = columns.keySet();
        if (!children.isEmpty()) {
            return RawField.nested(path);
        }
        if (kinds.isEmpty()) {
            return RawField.of(path, "NULL::VARCHAR", FieldType.TEXT);
        }
        if (kinds.equals(Set.of(Kind.INTEGER, Kind.DOUBLE))) {
            return RawField.of(
                    path, "coalesce(" + column(Kind.DOUBLE) + ", " + column(Kind.INTEGER) + ")", FieldType.DOUBLE);
        }
        Kind first = kinds.iterator().next();
        return kinds.size() == 1 && first != Kind.RARE
                ? RawField.of(path, column(first), first.fieldType)
                : RawField.of(path, cases(kinds), FieldType.MIXED);
    }

    private String cases(Set<Kind> kinds) {
        return kinds.stream()
                .map(kind -> " WHEN " + column(kind) + " IS NOT NULL THEN " + mixed(kind))
                .collect(Collectors.joining("", "CASE", " END"));
    }

    /** The STRUCT that {@link Values} reads.  */
    private String mixed(Kind kind) {
        String number = kind == Kind.INTEGER || kind == Kind.DOUBLE ? "%1$s" : "NULL";
        String whole = kind == Kind.INTEGER || kind == Kind.BOOLEAN || kind == Kind.DATE ? "%1$s" : "NULL";
        String text = switch (kind) {
            case STRING, UUID, RARE -> "%1$s";
            case OBJECT_ID -> "hex(%1$s)";
            default -> "NULL";
        };
        return ("{type: " + kind.canonicalType + ", number: " + number + "::DOUBLE, whole: " + whole
                        + "::BIGINT, text: " + text + "::VARCHAR}")
                .formatted(column(kind));
    }

    private String column(Kind kind) {
        return RowWriter.column(Objects.requireNonNull(columns.get(kind)));
    }
}
