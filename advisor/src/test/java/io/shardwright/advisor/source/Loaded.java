package io.shardwright.advisor.source;

import java.nio.file.Path;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Looks into a data set. */
public final class Loaded {
    private Loaded() {}

    public static Dataset from(Path path) {
        return Sources.load(path.toString(), LoadOptions.DEFAULTS, step -> {});
    }

    static DataTable table(Dataset data, String name) {
        return data.tables().stream()
                .filter(table -> table.name().name().equals(name))
                .findFirst()
                .orElseThrow();
    }

    /** A field's values as text, in the order of arrival. */
    static List<String> values(Dataset data, DataTable table, String field) throws SQLException {
        return values(data, table, table.field(field).orElseThrow(), DataTable.ARRIVAL);
    }

    static List<String> values(Dataset data, DataTable table, Field field, String order) throws SQLException {
        List<String> values = new ArrayList<>();
        try (Statement statement = data.connection().createStatement();
                ResultSet rows = statement.executeQuery(
                        "SELECT " + field.column() + " FROM " + table.relation() + " ORDER BY " + order)) {
            while (rows.next()) {
                values.add(String.valueOf(field.plain(field.read(rows, 1))));
            }
        }
        return values;
    }

    /** All of the first table: each field's name and type, with its values. */
    public static Map<String, List<String>> content(Dataset data) throws SQLException {
        DataTable table = data.tables().get(0);
        Map<String, List<String>> content = new LinkedHashMap<>();
        for (Field field : table.fields()) {
            content.put(field.name() + " " + field.type(), values(data, table, field.name()));
        }
        return content;
    }

    public static Map<String, List<String>> content(Path path) throws SQLException {
        try (Dataset data = from(path)) {
            return content(data);
        }
    }
}
